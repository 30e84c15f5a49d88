-- name: list_table_states
-- The states of the Q table.
SELECT state_id FROM table_state;

-- name: read_reward_classes
-- The reward classes so far.
SELECT reward FROM reward_class ORDER BY reward;
