-- The candidates that a feature beat at its birth.
SELECT rank, event_rival.rule, event_rival.gain_ratio
FROM feature_lives JOIN event_rival ON event_id = birth_event_id
WHERE feature_id = :feature_id ORDER BY rank;
