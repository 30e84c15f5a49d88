-- The state whose step led to a feature's birth, where one did.
SELECT attribute, value
FROM feature_lives AS life
JOIN feature_event ON event_id = birth_event_id
JOIN state_attributes USING (state_id)
WHERE life.feature_id = :feature_id;
