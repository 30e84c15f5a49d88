-- For each candidate, the examples of its action that it matches, by class of residual.
INSERT INTO class_counts
WITH class_totals AS MATERIALIZED (
    SELECT action_id, class, sum(size) AS total FROM blocks GROUP BY action_id, class
    UNION ALL
    SELECT -1, class, sum(size) FROM blocks GROUP BY class
),
passing AS MATERIALIZED (
    SELECT candidate_id, class, sum(overlaps.size) AS size
    FROM extensions
    CROSS JOIN overlaps USING (rule_id, test_id)
    CROSS JOIN blocks USING (block)
    WHERE overlaps.action_id BETWEEN extensions.action_id
        AND iif(extensions.action_id < 0, 0x3FF, extensions.action_id)
    GROUP BY candidate_id, class
),
parent_counts AS MATERIALIZED (
    SELECT rule_id, overlaps.action_id, class, sum(overlaps.size) AS size
    FROM overlaps CROSS JOIN blocks USING (block)
    WHERE test_id = 0 AND rule_id IN (SELECT rule_id FROM extensions WHERE negated)
    GROUP BY rule_id, overlaps.action_id, class
),
parent_classes AS MATERIALIZED (
    SELECT * FROM parent_counts
    UNION ALL
    SELECT rule_id, -1, class, sum(size) FROM parent_counts GROUP BY rule_id, class
)
SELECT
    candidate_id, class,
    iif(
        negated,
        coalesce(parent_classes.size, 0) - coalesce(passing.size, 0),
        coalesce(passing.size, 0)
    ),
    total
FROM extensions
JOIN class_totals USING (action_id)
LEFT JOIN passing USING (candidate_id, class)
LEFT JOIN parent_classes USING (rule_id, action_id, class);
