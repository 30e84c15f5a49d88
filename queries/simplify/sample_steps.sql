-- The state and mask of at most about :most logged steps, spread evenly over the log and given in
-- a scrambled order, so that any first part of them is a fair sample too. A rule list has no
-- steps, but one of format 1 offers its examples.
WITH span AS (
    SELECT
        (SELECT min(tick) FROM step) AS first,
        (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon)) AS last
),
seen AS (
    SELECT state_id, nullif(mask, '') AS mask, 1 AS visits, tick * 2654435761 % 4294967296 AS lot
    FROM span JOIN step ON tick <= last
    WHERE tick * 2654435761 % 4294967296 < 4294967296.0 * :most / (last - first + 1)
    UNION ALL
    SELECT state_id, NULL, visits, example * 2654435761 % 4294967296
    FROM simplification_example WHERE action_id = 0
)
SELECT state_id, mask, visits FROM seen ORDER BY lot;
