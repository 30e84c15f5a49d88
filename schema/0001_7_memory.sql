-- The internal states that `memory` has made, one row for each way of entering one.
CREATE VIEW internal_states AS
SELECT
    label.value AS internal_state,
    (
        SELECT group_concat(attribute || ' = ' || coalesce(value, 'MISSING'), ', ') FROM (
            SELECT attribute, value FROM feature_conditions AS seen
            WHERE seen.feature_id = features.feature_id AND seen.position < way.position
            ORDER BY seen.position
        )
    ) AS observation,
    way.value AS came_from, feature_id, gain_ratio, born_episode
FROM features
JOIN feature_conditions AS way USING (feature_id)
JOIN feature_conditions AS label USING (feature_id)
WHERE way.attribute = 'came_from' AND label.attribute = 'internal_state'
    AND (SELECT learner FROM run) = 'memory';
