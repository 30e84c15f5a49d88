-- The public views. Each shows the run up to the tick in `horizon`. `as_of` makes TEMP copies of
-- the views over an earlier horizon, so the present and the past come from the same SQL.

CREATE VIEW horizon AS SELECT 9e999 AS tick;

CREATE VIEW settings AS
SELECT 'learner' AS name, learner AS value FROM run
UNION ALL SELECT 'seed', seed FROM run
UNION ALL SELECT 'env', environment FROM run
UNION ALL SELECT 'env_kwargs', environment_kwargs FROM run
UNION ALL SELECT name, json_extract(value, '$') FROM setting;

CREATE VIEW retention AS SELECT nullif(keep_steps, 0) AS keep_steps, first_kept_tick FROM run;

CREATE VIEW attributes AS SELECT attribute_id, name AS attribute, kind, remembered FROM attribute;

-- An action that a later log or an environment brought is not shown before then.
CREATE VIEW actions AS
SELECT action_id, value AS action, name AS action_name
FROM action
WHERE action_id < (
    SELECT coalesce(min(subject), 9e999) FROM log_event
    WHERE kind = 'actions' AND tick + 0.5 > (SELECT tick FROM horizon)
);

CREATE VIEW state_attributes AS
SELECT state_id, attribute.name AS attribute, value
FROM state_value JOIN attribute USING (attribute_id);

CREATE VIEW episodes AS
SELECT
    episode, steps, total_reward,
    CASE ending WHEN 1 THEN 'terminated' WHEN 2 THEN 'truncated' ELSE 'abandoned' END AS ending,
    first_tick + steps - 1 AS last_tick
FROM episode
WHERE ending != 0 AND first_tick + steps - 1 <= (SELECT tick FROM horizon);

CREATE VIEW steps AS
SELECT
    episode.episode, step.tick - episode.first_tick + 1 AS step, step.state_id,
    action.value AS action, action.name AS action_name, step.reward, step.probability,
    step.next_state_id,
    step.ending = 1 AS terminated,
    step.ending = 2 OR (episode.ending = 3 AND step.tick = first_tick + steps - 1) AS truncated,
    CASE step.chooser
        WHEN 0 THEN 'random' WHEN 1 THEN 'feature' WHEN 2 THEN 'table' ELSE 'log'
    END AS chosen_by,
    nullif(step.mask, '') AS mask, nullif(step.next_mask, '') AS next_mask, step.tick,
    source.name AS source, source_row.row_number AS source_row, source_row.held_out
FROM episode
-- The range lets a filter on the episode find its steps without a second index.
JOIN step ON step.episode = episode.episode
    AND step.tick BETWEEN episode.first_tick AND episode.first_tick + episode.steps - 1
CROSS JOIN action ON action.action_id = step.action_id
LEFT JOIN source_row ON source_row.tick = step.tick
LEFT JOIN source USING (source_id)
WHERE +step.tick <= (SELECT tick FROM horizon);

-- Every feature, prohibition and ban that was ever made, live or not.
CREATE VIEW feature_lives AS
SELECT
    feature.feature_id, role, rule, arity, tier, forbidden_action_id,
    birth.gain_ratio, birth.parent_id, birth.kind AS origin, birth.event_id AS birth_event_id,
    birth.episode AS born_episode, birth.tick AS born_tick,
    removal.episode AS removed_episode, removal.tick AS removed_tick,
    removal.reason AS removal_reason,
    removal.event_id IS NULL AS live,
    EXISTS (
        SELECT 1 FROM feature_event AS pin
        WHERE pin.feature_id = feature.feature_id AND pin.kind IN ('given', 'pinned')
            AND pin.tick <= (SELECT tick FROM horizon)
    ) AS pinned
FROM feature
CROSS JOIN feature_event AS birth ON birth.event_id = (
    SELECT min(event_id) FROM feature_event WHERE feature_id = feature.feature_id
)
LEFT JOIN feature_event AS removal
    ON removal.feature_id = feature.feature_id AND removal.kind = 'removed'
    AND removal.tick <= (SELECT tick FROM horizon)
WHERE birth.tick <= (SELECT tick FROM horizon);

CREATE VIEW features AS
SELECT feature_id, rule, arity, gain_ratio, born_episode, parent_id, origin, tier, pinned
FROM feature_lives
WHERE live AND role = 'value' AND arity > 0;

CREATE VIEW prohibitions AS
SELECT feature_id, rule, action, action_name, born_episode
FROM feature_lives JOIN actions ON action_id = forbidden_action_id
WHERE live;

-- The conditions of live and removed features alike.
CREATE VIEW feature_conditions AS
SELECT
    feature_id, attribute.name AS attribute,
    CASE
        WHEN op = '=' AND value IS NULL THEN 'is missing'
        WHEN op = '!=' AND value IS NULL THEN 'is not missing'
        ELSE op
    END AS op,
    value, position
FROM feature_lives JOIN feature_condition USING (feature_id) JOIN attribute USING (attribute_id);

-- The latest value of each live feature, the one without conditions included.
CREATE VIEW policy_values AS
SELECT
    life.feature_id, life.rule, life.arity, life.tier, actions.action_id, action, action_name,
    f_value.value, support, standard_error
FROM feature_lives AS life
CROSS JOIN actions
CROSS JOIN f_value ON f_value.feature_id = life.feature_id AND f_value.action_id = actions.action_id
    AND f_value.tick = (
        SELECT max(tick) FROM f_value
        WHERE feature_id = life.feature_id AND action_id = actions.action_id
            AND tick <= (SELECT tick FROM horizon)
    )
WHERE life.live AND f_value.value IS NOT NULL;

CREATE VIEW feature_values AS
SELECT feature_id, action, action_name, value, support, standard_error
FROM policy_values WHERE arity > 0;

CREATE VIEW feature_value_history AS
SELECT feature_id, action, action_name, tick, value, support, standard_error
FROM f_value JOIN actions USING (action_id)
WHERE tick <= (SELECT tick FROM horizon);

CREATE VIEW q_values AS
SELECT
    table_state.state_id, action, action_name,
    contribution + coalesce(features_sum, 0) AS value, contribution, support, standard_error,
    reward_class, actions.action_id
FROM table_state
CROSS JOIN actions
CROSS JOIN q_value ON q_value.state_id = table_state.state_id
    AND q_value.action_id = actions.action_id
    AND q_value.tick = (
        SELECT max(tick) FROM q_value
        WHERE state_id = table_state.state_id AND action_id = actions.action_id
            AND tick <= (SELECT tick FROM horizon)
    )
WHERE contribution IS NOT NULL;

CREATE VIEW q_value_history AS
SELECT
    state_id, action, action_name, tick, contribution + coalesce(features_sum, 0) AS value,
    contribution, support, standard_error
FROM q_value JOIN actions USING (action_id)
WHERE tick <= (SELECT tick FROM horizon);

CREATE VIEW parameters AS
SELECT name, value, max(tick) AS tick
FROM parameter WHERE tick <= (SELECT tick FROM horizon) GROUP BY name;

-- The birth of the feature without conditions is bookkeeping, and is left out.
CREATE VIEW feature_events AS
SELECT
    event_id, episode, step, feature_id, kind, rule, parent_id, state_id, action, action_name,
    gain_ratio, score, reason, tick
FROM feature_event JOIN feature USING (feature_id) LEFT JOIN actions USING (action_id)
WHERE tick <= (SELECT tick FROM horizon) AND (arity > 0 OR role != 'value');

CREATE VIEW event_class_counts AS
SELECT event_id, feature_id, class, matched, total
FROM feature_events JOIN event_class_count USING (event_id);

CREATE VIEW event_rivals AS
SELECT event_id, feature_id, rank, event_rival.rule, event_rival.gain_ratio
FROM feature_events JOIN event_rival USING (event_id);

-- Which states each rule matches, live or not: those that fail none of its conditions. This is the
-- SQL twin of `Condition.holds`. A state whose values retention has dropped matches nothing.
CREATE VIEW rule_matches AS
SELECT feature.feature_id, state.state_id
FROM feature, state
WHERE NOT EXISTS (
    SELECT 1
    FROM feature_condition AS test
    CROSS JOIN state_value AS seen
        ON seen.state_id = state.state_id AND seen.attribute_id = test.attribute_id
    WHERE test.feature_id = feature.feature_id AND test.member = 0 AND CASE test.op
        WHEN '=' THEN seen.value IS test.value
        WHEN '!=' THEN seen.value IS NOT test.value
        WHEN '<=' THEN seen.value <= test.value
        WHEN '>' THEN seen.value > test.value
        WHEN 'in' THEN EXISTS (
            SELECT 1 FROM feature_condition AS member
            WHERE member.feature_id = test.feature_id AND member.position = test.position
                AND member.value IS seen.value
        )
    END IS NOT TRUE
) AND EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id);

-- The same for live features and prohibitions.
CREATE VIEW feature_matches AS
SELECT feature_id, state_id
FROM feature_lives JOIN rule_matches USING (feature_id)
WHERE live AND role != 'ban';
