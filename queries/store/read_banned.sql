-- The rules that may not be adopted.
SELECT feature_id FROM feature_lives WHERE live AND role = 'ban';
