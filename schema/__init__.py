"""The tables, triggers and views, as numbered migrations."""
