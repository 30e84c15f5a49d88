-- The views of format 1 again, with a type for each computed column. Without one, a filter that
-- passes its value as text finds nothing: Datasette's `steps?terminated=1` asks for `= '1'`.
-- A tick is NUMERIC where it may be a whole number or a half.

DROP VIEW horizon;

CREATE VIEW horizon AS SELECT CAST(9e999 AS REAL) AS tick;

DROP VIEW settings;

CREATE VIEW settings AS
SELECT CAST('learner' AS TEXT) AS name, learner AS value FROM run
UNION ALL SELECT CAST('seed' AS TEXT), seed FROM run
UNION ALL SELECT CAST('env' AS TEXT), environment FROM run
UNION ALL SELECT CAST('env_kwargs' AS TEXT), environment_kwargs FROM run
UNION ALL SELECT name, json_extract(value, '$') FROM setting;

DROP VIEW retention;

CREATE VIEW retention AS
SELECT CAST(nullif(keep_steps, 0) AS INTEGER) AS keep_steps, first_kept_tick FROM run;

DROP VIEW episodes;

CREATE VIEW episodes AS
SELECT
    episode, steps, total_reward,
    CAST(CASE ending WHEN 1 THEN 'terminated' WHEN 2 THEN 'truncated' ELSE 'abandoned' END AS TEXT)
        AS ending,
    CAST(first_tick + steps - 1 AS INTEGER) AS last_tick
FROM episode
WHERE ending != 0 AND first_tick + steps - 1 <= (SELECT tick FROM horizon);

DROP VIEW steps;

CREATE VIEW steps AS
SELECT
    episode.episode, CAST(step.tick - episode.first_tick + 1 AS INTEGER) AS step, step.state_id,
    action.value AS action, action.name AS action_name, step.reward, step.probability,
    step.next_state_id,
    CAST(step.ending = 1 AS INTEGER) AS terminated,
    CAST(step.ending = 2 OR (episode.ending = 3 AND step.tick = first_tick + steps - 1) AS INTEGER)
        AS truncated,
    CAST(CASE step.chooser
        WHEN 0 THEN 'random' WHEN 1 THEN 'feature' WHEN 2 THEN 'table' ELSE 'log'
    END AS TEXT) AS chosen_by,
    CAST(nullif(step.mask, '') AS TEXT) AS mask,
    CAST(nullif(step.next_mask, '') AS TEXT) AS next_mask, step.tick,
    source.name AS source, source_row.row_number AS source_row, source_row.held_out
FROM episode
-- The range lets a filter on the episode find its steps without a second index.
JOIN step ON step.episode = episode.episode
    AND step.tick BETWEEN episode.first_tick AND episode.first_tick + episode.steps - 1
CROSS JOIN action ON action.action_id = step.action_id
LEFT JOIN source_row ON source_row.tick = step.tick
LEFT JOIN source USING (source_id)
WHERE +step.tick <= (SELECT tick FROM horizon);

DROP VIEW feature_value_history;

CREATE VIEW feature_value_history AS
SELECT
    feature_id, action, action_name, CAST(tick AS NUMERIC) AS tick, value, support, standard_error
FROM f_value JOIN actions USING (action_id)
WHERE f_value.tick <= (SELECT tick FROM horizon);

DROP VIEW q_value_history;

CREATE VIEW q_value_history AS
SELECT
    state_id, action, action_name, CAST(tick AS NUMERIC) AS tick,
    CAST(contribution + coalesce(features_sum, 0) AS REAL) AS value, contribution, support,
    standard_error
FROM q_value JOIN actions USING (action_id)
WHERE q_value.tick <= (SELECT tick FROM horizon);

DROP VIEW logs;

CREATE VIEW logs AS
SELECT
    source_id, name AS source, sha256, CAST(last_tick - first_tick + 1 AS INTEGER) AS rows,
    held_out_rows, first_tick, last_tick
FROM source JOIN log_fit USING (source_id)
WHERE last_tick <= (SELECT tick FROM horizon);

DROP VIEW internal_states;

-- The internal states that `memory` has made, one row for each way of entering one.
CREATE VIEW internal_states AS
SELECT
    CAST(label.value AS TEXT) AS internal_state,
    CAST((
        SELECT group_concat(attribute || ' = ' || coalesce(value, 'MISSING'), ', ') FROM (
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
