-- The candidates that each live feature was chosen over.
SELECT life.feature_id, rival.rule, rival.gain_ratio
FROM feature_lives AS life JOIN event_rivals AS rival ON event_id = birth_event_id
WHERE live ORDER BY life.feature_id, rank;
