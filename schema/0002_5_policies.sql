-- Drafts, contests and the baseline of `fitted`.
--
-- Each round writes a draft: the features and values that are stamped up to its tick. The published
-- policy is the draft that last won a contest, and the policy views show that one.

-- Who took the steps after a tick. A trial policy takes one action where its rule holds.
CREATE TABLE turn (
    tick ANY PRIMARY KEY,
    player TEXT NOT NULL CHECK (player IN ('explorer', 'challenger', 'published', 'trial')),
    feature_id INTEGER REFERENCES feature,
    inside_action_id INTEGER REFERENCES action,
    outside_action_id INTEGER REFERENCES action,
    epsilon REAL,
    CHECK ((player = 'trial') = (feature_id IS NOT NULL))
) STRICT, WITHOUT ROWID;

-- What a draft earned in an episode, or in a piece of a long one, that ended at a tick.
CREATE TABLE leg (
    tick INTEGER PRIMARY KEY,
    policy_tick REAL NOT NULL,
    sampled INTEGER NOT NULL CHECK (sampled IN (0, 1)),
    steps INTEGER NOT NULL,
    reward REAL NOT NULL,
    from_start INTEGER NOT NULL CHECK (from_start IN (0, 1))
) STRICT;

-- Finds an entrant's latest legs.
CREATE INDEX leg_by_entrant ON leg (policy_tick, sampled, tick);

-- The figures are NULL where a draft was published without playing.
CREATE TABLE contest (
    contest_id INTEGER PRIMARY KEY,
    tick ANY NOT NULL,
    policy_tick REAL NOT NULL,
    sampled INTEGER NOT NULL CHECK (sampled IN (0, 1)),
    holder_tick REAL,
    legs INTEGER,
    score REAL,
    holder_legs INTEGER,
    holder_score REAL,
    per_step INTEGER,
    lead REAL,  -- the difference of the scores, in standard errors
    promoted INTEGER NOT NULL CHECK (promoted IN (0, 1)),
    reason TEXT NOT NULL
) STRICT;

-- The rules of baselines and of trial policies are rows of `feature` with the tier -1, so that one
-- matcher serves all. They are not features, and no view of features shows them.
CREATE TABLE baseline_rule (
    tick ANY NOT NULL,
    feature_id INTEGER NOT NULL REFERENCES feature,
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    PRIMARY KEY (tick, feature_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE baseline_scale (
    tick ANY NOT NULL,
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    centre REAL NOT NULL,
    spread REAL NOT NULL CHECK (spread > 0),
    PRIMARY KEY (tick, attribute_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE baseline_wave (
    tick ANY NOT NULL,
    wave INTEGER NOT NULL,
    weight REAL NOT NULL CHECK (abs(weight) < 9e999),
    phase REAL NOT NULL,
    PRIMARY KEY (tick, wave)
) STRICT, WITHOUT ROWID;

-- A run's waves keep their frequencies, so these are written once.
CREATE TABLE wave_frequency (
    wave INTEGER NOT NULL,
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    frequency REAL NOT NULL,
    tick ANY NOT NULL,
    PRIMARY KEY (wave, attribute_id)
) STRICT, WITHOUT ROWID;

-- A rival's value of the score that chose the winner.
CREATE TABLE rival_score (
    event_id INTEGER NOT NULL REFERENCES feature_event,
    rank INTEGER NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (event_id, rank)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER contest_no_update BEFORE UPDATE ON contest
BEGIN SELECT raise(ABORT, 'contest is append-only'); END;
CREATE TRIGGER contest_no_delete BEFORE DELETE ON contest
BEGIN SELECT raise(ABORT, 'contest is append-only'); END;
CREATE TRIGGER leg_no_update BEFORE UPDATE ON leg
BEGIN SELECT raise(ABORT, 'leg is append-only'); END;
CREATE TRIGGER leg_no_delete BEFORE DELETE ON leg
BEGIN SELECT raise(ABORT, 'leg is append-only'); END;

CREATE VIEW contests AS
SELECT
    contest_id, CAST(tick AS NUMERIC) AS tick, policy_tick,
    CAST(iif(sampled, 'sampled', 'greedy') AS TEXT) AS way,
    legs, score, holder_tick, holder_legs, holder_score,
    CAST(CASE per_step WHEN 1 THEN 'reward a step' WHEN 0 THEN 'return' END AS TEXT) AS measure,
    lead, promoted, reason
FROM contest WHERE tick <= (SELECT tick FROM horizon);

CREATE VIEW legs AS
SELECT
    tick, policy_tick, CAST(iif(sampled, 'sampled', 'greedy') AS TEXT) AS way, steps, reward,
    from_start
FROM leg WHERE tick <= (SELECT tick FROM horizon);

CREATE VIEW turns AS
SELECT
    CAST(turn.tick AS NUMERIC) AS tick, player, rule, inside.name AS inside_action,
    outside.name AS outside_action, epsilon
FROM turn
LEFT JOIN feature USING (feature_id)
LEFT JOIN action AS inside ON inside.action_id = inside_action_id
LEFT JOIN action AS outside ON outside.action_id = outside_action_id
WHERE turn.tick <= (SELECT tick FROM horizon);

-- One row, which says what ships. A contest gives the draft and its way of choosing. A run without
-- contests has no policy_tick: it publishes its newest values, in the way that was measured.
--   A rule list, and a fit whose last step came from a log, were measured greedily.
--   `memory` plans its greedy routes, and draws only to explore them.
--   Under `fitted`, chance cannot pay while every episode is a single decision.
--   Any other run samples, as it did when it earned its returns.
CREATE VIEW published_policy AS
SELECT policy_tick, CAST(coalesce(sampled, (
    SELECT CASE learner
        WHEN 'simplified' THEN 0
        WHEN 'memory' THEN 0
        WHEN 'fitted' THEN (
            SELECT first_tick + steps - 1 > episode FROM episode
            WHERE episode <= (SELECT tick FROM horizon) ORDER BY episode DESC LIMIT 1
        ) AND (
            SELECT chooser != 3 FROM step
            WHERE tick <= (SELECT tick FROM horizon) ORDER BY tick DESC LIMIT 1
        ) IS NOT FALSE
        ELSE 1
    END FROM run
), 0) AS INTEGER) AS sampled, contest_id
FROM horizon LEFT JOIN contest ON contest_id = (
    SELECT contest_id FROM contest WHERE promoted AND tick <= (SELECT tick FROM horizon)
    ORDER BY contest_id DESC LIMIT 1
);

-- The draft that the policy views show. A writer replaces this by a TEMP view of the newest one.
-- Without a contest, `parameters` stay as they were set.
CREATE VIEW policy_horizon AS
SELECT
    CAST(coalesce(policy_tick, tick) AS REAL) AS tick,
    CAST(sampled OR contest_id IS NULL AS INTEGER) AS sampled
FROM published_policy, horizon;

DROP VIEW feature_lives;

-- Every feature, prohibition and ban that was ever made. A feature is live once it is published.
CREATE VIEW feature_lives AS
SELECT
    feature.feature_id, role, rule, arity, tier, forbidden_action_id,
    birth.gain_ratio, birth.parent_id, birth.kind AS origin, birth.event_id AS birth_event_id,
    birth.episode AS born_episode, CAST(birth.tick AS NUMERIC) AS born_tick,
    removal.episode AS removed_episode, CAST(removal.tick AS NUMERIC) AS removed_tick,
    removal.reason AS removal_reason,
    CAST(removal.event_id IS NULL AND (
        birth.kind != 'adopted' OR birth.tick <= (SELECT tick FROM policy_horizon)
    ) AS INTEGER) AS live,
    CAST(EXISTS (
        SELECT 1 FROM feature_event AS pin
        WHERE pin.feature_id = feature.feature_id AND pin.kind IN ('given', 'pinned')
            AND pin.tick <= (SELECT tick FROM horizon)
    ) AS INTEGER) AS pinned
FROM feature
CROSS JOIN feature_event AS birth ON birth.event_id = (
    SELECT min(event_id) FROM feature_event WHERE feature_id = feature.feature_id
)
LEFT JOIN feature_event AS removal
    ON removal.feature_id = feature.feature_id AND removal.kind = 'removed'
    AND removal.tick <= (SELECT tick FROM horizon)
WHERE birth.tick <= (SELECT tick FROM horizon) AND tier >= 0;

DROP VIEW feature_events;

-- The birth of the feature without conditions is bookkeeping, and is left out.
CREATE VIEW feature_events AS
SELECT
    event_id, episode, step, feature_id, kind, rule, parent_id, state_id, action, action_name,
    gain_ratio, score, reason, CAST(tick AS NUMERIC) AS tick
FROM feature_event JOIN feature USING (feature_id) LEFT JOIN actions USING (action_id)
WHERE tick <= (SELECT tick FROM horizon) AND (arity > 0 OR role != 'value') AND tier >= 0;

DROP VIEW event_rivals;

CREATE VIEW event_rivals AS
SELECT event_id, feature_id, rank, event_rival.rule, event_rival.gain_ratio, rival_score.score
FROM feature_events JOIN event_rival USING (event_id) LEFT JOIN rival_score USING (event_id, rank);

DROP VIEW policy_values;

-- The published value of each live feature, the one without conditions included. The plus sign
-- takes the type off the horizon: with one, it could not be looked up among ticks of any type.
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
            AND tick <= (SELECT +tick FROM policy_horizon)
    )
WHERE life.live AND f_value.value IS NOT NULL;

DROP VIEW q_values;

CREATE VIEW q_values AS
SELECT
    table_state.state_id, action, action_name,
    CAST(contribution + coalesce(features_sum, 0) AS REAL) AS value, contribution, support,
    standard_error, reward_class, actions.action_id
FROM table_state
CROSS JOIN actions
CROSS JOIN q_value ON q_value.state_id = table_state.state_id
    AND q_value.action_id = actions.action_id
    AND q_value.tick = (
        SELECT max(tick) FROM q_value
        WHERE state_id = table_state.state_id AND action_id = actions.action_id
            AND tick <= (SELECT +tick FROM policy_horizon)
    )
WHERE contribution IS NOT NULL;

DROP VIEW parameters;

-- As they stood when the published policy was made. A greedy one draws nothing.
CREATE VIEW parameters AS
SELECT
    name,
    CAST(value * iif(name IN ('temperature', 'epsilon'), (SELECT sampled FROM policy_horizon), 1)
        AS REAL) AS value,
    CAST(max(tick) AS NUMERIC) AS tick
FROM parameter WHERE tick <= (SELECT tick FROM policy_horizon) GROUP BY name;

-- Every baseline has the rule TRUE, so this table tells when the published one was written.
CREATE VIEW baseline_rules AS
SELECT feature_id AS rule_id, rule, value, CAST(tick AS NUMERIC) AS tick
FROM baseline_rule JOIN feature USING (feature_id)
WHERE tick = (SELECT max(tick) FROM baseline_rule WHERE tick <= (SELECT tick FROM policy_horizon));

-- A row for each attribute of each wave.
CREATE VIEW baseline_waves AS
SELECT wave, weight, phase, attribute_id, name AS attribute, frequency, centre, spread
FROM baseline_wave
JOIN wave_frequency USING (wave)
JOIN baseline_scale USING (attribute_id)
JOIN attribute USING (attribute_id)
WHERE baseline_wave.tick = (SELECT max(tick) FROM baseline_rules)
    AND baseline_scale.tick = baseline_wave.tick;

-- How good each logged state is. It is worked out as it runs, so filter it by state_id.
CREATE VIEW baseline_values AS
SELECT state_id, CAST((
    SELECT total(value) FROM baseline_rules CROSS JOIN rule_matches
    WHERE feature_id = rule_id AND rule_matches.state_id = state.state_id
) + (
    SELECT total(weight * cos(angle)) FROM (
        SELECT weight, phase + total(frequency * (value - centre) / spread) AS angle
        FROM baseline_waves JOIN state_value USING (attribute_id)
        WHERE state_value.state_id = state.state_id GROUP BY wave
    )
) AS REAL) AS value
FROM state
WHERE EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
    OR NOT EXISTS (SELECT 1 FROM attribute);
