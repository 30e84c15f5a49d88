-- The id of the state with a digest, and whether retention has left it its values.
SELECT state_id, EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
FROM state WHERE digest = ?;
