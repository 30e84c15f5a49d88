"""The SQLite file: connections, named queries, and the buffered writer."""
