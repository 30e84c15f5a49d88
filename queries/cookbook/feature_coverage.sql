-- In what share of the last 10,000 steps did each live feature match the state?
WITH visits AS MATERIALIZED (
    SELECT state_id, count(*) AS steps
    FROM (SELECT state_id FROM steps ORDER BY episode DESC, tick DESC LIMIT 10000)
    GROUP BY state_id
)
SELECT feature_id, rule, (
    SELECT total(steps) FROM visits
    WHERE EXISTS (
        SELECT 1 FROM rule_matches
        WHERE feature_id = features.feature_id AND state_id = visits.state_id
    )
) / (SELECT sum(steps) FROM visits) AS share
FROM features ORDER BY share DESC, feature_id;
