-- The prohibitions and bans in force, oldest first. A ban forbids no action.
SELECT feature_id, forbidden_action_id FROM feature_lives
WHERE live AND role != 'value' ORDER BY feature_id;
