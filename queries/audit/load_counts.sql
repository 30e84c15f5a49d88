-- Put the class counts of the :most events that follow :after where `gain_ratios` reads them, and
-- give the id of the last.
DELETE FROM temp.class_counts;

INSERT INTO temp.class_counts
SELECT event_id, class, matched, total FROM event_class_count
WHERE event_id IN (
    SELECT DISTINCT event_id FROM event_class_count WHERE event_id > :after
    ORDER BY event_id LIMIT :most
);

SELECT max(candidate_id) FROM temp.class_counts;
