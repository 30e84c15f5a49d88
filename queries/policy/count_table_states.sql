-- How many states have ever been in the Q table.
SELECT count(*) FROM table_state;
