-- How much stands behind each live feature: the steps that support its values or, for
-- a learner that does not count them, how often its values were updated.
SELECT
    feature_id, origin, pinned, score,
    (
        -- In a rule list, every action is valued from the same examples.
        SELECT iif(life.origin = 'simplified', max(support), sum(support))
        FROM policy_values WHERE feature_id = life.feature_id
    ) AS support,
    (
        SELECT count(DISTINCT tick) FROM feature_value_history WHERE feature_id = life.feature_id
    ) AS updates
FROM feature_lives AS life
JOIN (SELECT event_id AS birth_event_id, score FROM feature_events) USING (birth_event_id)
WHERE live AND role = 'value';
