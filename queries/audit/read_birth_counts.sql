-- The counts from which a feature's gain ratio was computed at its birth.
SELECT class, matched, total
FROM feature_lives JOIN event_class_count ON event_id = birth_event_id
WHERE feature_id = :feature_id ORDER BY class;
