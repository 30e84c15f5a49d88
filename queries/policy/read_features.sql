-- The live features and prohibitions.
SELECT feature_id, tier, pinned, forbidden_action_id
FROM feature_lives WHERE live AND role != 'ban' ORDER BY feature_id;
