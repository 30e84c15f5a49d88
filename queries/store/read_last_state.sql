-- The last state id given out.
SELECT coalesce(max(state_id), 0) FROM state;
