-- The text that users read for each live feature, prohibition and ban.
SELECT feature_id, born_tick, rule FROM feature_lives WHERE live ORDER BY feature_id;
