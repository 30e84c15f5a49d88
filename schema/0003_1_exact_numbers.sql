-- The views that write a state as text keep every digit. SQLite's own text for a float has 15.

DROP VIEW decisions;

CREATE VIEW decisions AS
SELECT
    decision.decision_id, key,
    CAST(strftime('%Y-%m-%dT%H:%M:%fZ', decision.time, 'unixepoch') AS TEXT) AS time,
    CAST((
        -- Given one path, json_extract makes a number, which JSON functions print to 15 digits.
        -- Given two, it copies the stored text into an array: `[0.25,null]`, as `$[#]` is nothing.
        SELECT '{' || coalesce(group_concat(
            json_quote(name) || ':' || substr(pair, 2, length(pair) - length('[,null]')), ','
        ), '') || '}'
        FROM (
            SELECT name, json_extract(state, '$[' || attribute_id || ']', '$[#]') AS pair
            FROM attribute ORDER BY attribute_id
        )
    ) AS TEXT) AS state,
    action.value AS action, action.name AS action_name, probability,
    CAST(nullif(mask, '') AS TEXT) AS mask, episode,
    CAST(episode IS NULL OR end_id IS NOT NULL AS INTEGER) AS last, policy_tick,
    CAST(CASE expired WHEN 0 THEN 'rewarded' WHEN 1 THEN 'expired' ELSE 'pending' END AS TEXT)
        AS status,
    reward, CAST(strftime('%Y-%m-%dT%H:%M:%fZ', outcome.time, 'unixepoch') AS TEXT) AS reward_time,
    CAST(decision_step.tick IS NOT NULL AS INTEGER) AS learned, decision_step.tick
FROM decision
JOIN action USING (action_id)
LEFT JOIN outcome ON outcome.decision_id = decision.decision_id
    AND outcome.tick + 0.5 <= (SELECT tick FROM horizon)
LEFT JOIN decision_end ON decision_end.decision_id = decision.decision_id
    AND decision_end.tick + 0.5 <= (SELECT tick FROM horizon)
LEFT JOIN decision_step ON decision_step.decision_id = decision.decision_id
    AND decision_step.tick <= (SELECT tick FROM horizon)
WHERE decision.tick + 0.5 <= (SELECT tick FROM horizon);

DROP VIEW internal_states;

-- The internal states that `memory` has made, one row for each way of entering one.
CREATE VIEW internal_states AS
SELECT
    CAST(label.value AS TEXT) AS internal_state,
    CAST((
        SELECT group_concat(attribute || ' = ' || CASE
            WHEN typeof(value) = 'real' AND value != CAST(CAST(value AS TEXT) AS REAL)
                THEN printf('%!.17g', value)
            ELSE coalesce(value, 'MISSING')
        END, ', ') FROM (
            SELECT attribute, value FROM feature_conditions AS seen
            WHERE seen.feature_id = features.feature_id AND seen.position < way.position
            ORDER BY seen.position
        )
    ) AS TEXT) AS observation,
    CAST(way.value AS TEXT) AS came_from, feature_id, gain_ratio, born_episode
FROM features
JOIN feature_conditions AS way USING (feature_id)
JOIN feature_conditions AS label USING (feature_id)
WHERE way.attribute = 'came_from' AND label.attribute = 'internal_state'
    AND (SELECT learner FROM run) = 'memory';
