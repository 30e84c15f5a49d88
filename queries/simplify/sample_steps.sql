-- The visits to each state and mask, in at most about :most logged steps that are spread evenly over
-- the log. A rule list has no steps, but one of format 1 offers its examples.
WITH span AS (
    SELECT
        (SELECT min(tick) FROM step) AS first,
        (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon)) AS last
),
seen AS (
    SELECT state_id, nullif(mask, '') AS mask, 1 AS visits
    FROM span JOIN step ON tick <= last
    WHERE tick * 2654435761 % 4294967296 < 4294967296.0 * :most / (last - first + 1)
    UNION ALL
    SELECT state_id, NULL, visits FROM simplification_example WHERE action_id = 0
)
SELECT state_id, mask, sum(visits) AS visits FROM seen GROUP BY state_id, mask ORDER BY 1, 2;
