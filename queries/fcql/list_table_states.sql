-- The states of the Q table.
SELECT state_id FROM table_state;
