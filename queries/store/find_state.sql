-- The id of the state with a digest.
SELECT state_id FROM state WHERE digest = ?;
