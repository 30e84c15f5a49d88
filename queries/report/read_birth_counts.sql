-- The counts from which each live feature's gain ratio was computed.
SELECT life.feature_id, class, matched, total
FROM feature_lives AS life JOIN event_class_counts ON event_id = birth_event_id
WHERE live ORDER BY life.feature_id, class;
