-- What keeps a log's confounders out of its rules, and the evidence that rests on it.

-- What a column did besides its role.
CREATE TABLE log_use (
    source_id INTEGER NOT NULL REFERENCES source,
    name TEXT NOT NULL,
    use TEXT NOT NULL CHECK (use IN (
        'unit', 'adjusted for', 'compared within', 'predicts the action', 'seems recorded afterwards'
    )),
    PRIMARY KEY (source_id, name, use)
) STRICT, WITHOUT ROWID;

-- The `log_role` rows of a rule list's original, so that the list reads a log as that did.
CREATE TABLE list_role (role TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- What models that never saw a step's unit made of it. A replay takes these rows as given.
CREATE TABLE step_adjustment (
    tick INTEGER PRIMARY KEY,
    unit INTEGER,  -- a hash of the unit's id, or NULL where the episode is the unit
    expected REAL NOT NULL,  -- the discounted return from here on, under the logging policy
    chance REAL NOT NULL CHECK (chance > 0 AND chance <= 1),  -- of the logged action
    level REAL NOT NULL,  -- the learner takes this from the reward
    weight REAL NOT NULL CHECK (weight > 0),  -- the learner counts the step so many times
    lot REAL NOT NULL  -- its lot in the learner's sample, which the order of rows does not change
) STRICT;

CREATE TRIGGER step_adjustment_no_update BEFORE UPDATE ON step_adjustment
BEGIN SELECT raise(ABORT, 'step_adjustment is append-only'); END;

-- Means over a row's steps. `mean_reward` and `reward_scatter` are weighted, and without the level.
ALTER TABLE sample ADD COLUMN mean_weight REAL NOT NULL DEFAULT 1.0;
ALTER TABLE sample ADD COLUMN mean_level REAL NOT NULL DEFAULT 0.0;
ALTER TABLE sample ADD COLUMN adjusted_steps INTEGER NOT NULL DEFAULT 0;

-- The columns of `policy_estimates`. A rule list has one row, without a source_id.
CREATE TABLE policy_estimate (
    tick INTEGER PRIMARY KEY,
    source_id INTEGER REFERENCES source,
    source TEXT NOT NULL,
    verdict TEXT NOT NULL,
    policy_value REAL NOT NULL, ci95_low REAL NOT NULL, ci95_high REAL NOT NULL,
    logging_value REAL NOT NULL, logging_ci95_low REAL NOT NULL, logging_ci95_high REAL NOT NULL,
    gain REAL NOT NULL, gain_ci95_low REAL NOT NULL, gain_ci95_high REAL NOT NULL,
    episodes INTEGER NOT NULL,
    effective_sample_size REAL NOT NULL,
    propensities TEXT NOT NULL CHECK (propensities IN ('given', 'estimated', 'partly given')),
    units INTEGER NOT NULL,
    best_single_action TEXT NOT NULL, best_single_value REAL NOT NULL,
    targeting_gain REAL NOT NULL, targeting_ci95_low REAL NOT NULL, targeting_ci95_high REAL NOT NULL,
    log_gain REAL, log_gain_ci95_low REAL, log_gain_ci95_high REAL,
    remarks TEXT NOT NULL
) STRICT;

-- One action against another where a rule holds. A margin is half the width of a 95% interval.
CREATE TABLE contrast (
    tick INTEGER NOT NULL,
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL REFERENCES action,
    against_id INTEGER NOT NULL REFERENCES action,
    units INTEGER NOT NULL, difference REAL, margin REAL,
    held_out_units INTEGER NOT NULL, held_out_difference REAL, held_out_margin REAL,
    PRIMARY KEY (tick, feature_id, against_id)
) STRICT, WITHOUT ROWID;

CREATE VIEW adjusted_steps AS
SELECT
    tick, source, source_row, held_out, episode, step, CAST(coalesce(unit, episode) AS INTEGER) AS unit,
    state_id, action, action_name, reward, expected, chance, level, weight
FROM steps JOIN step_adjustment USING (tick);

DROP VIEW log_columns;

CREATE VIEW log_columns AS
SELECT
    source_id, source, position, name, role, type, distinct_values, missing,
    CAST((
        SELECT group_concat(use, ', ') FROM log_use
        WHERE log_use.source_id = logs.source_id AND log_use.name = log_column.name
    ) AS TEXT) AS use
FROM logs JOIN log_column USING (source_id);

-- When the evidence was last worked out, and whether the published policy is still the one of then.
CREATE VIEW evidence_horizon AS
WITH latest AS (SELECT coalesce(max(last_tick), 0) AS tick FROM logs)
SELECT CAST(tick AS INTEGER) AS tick, CAST(NOT EXISTS (
    SELECT 1 FROM f_value WHERE tick > latest.tick AND tick <= (SELECT tick FROM policy_horizon)
) AND NOT EXISTS (
    SELECT 1 FROM feature_event JOIN feature USING (feature_id)
    WHERE role = 'prohibition' AND tick > latest.tick AND tick <= (SELECT tick FROM horizon)
) AS INTEGER) AS current
FROM latest;

CREATE VIEW contrasts AS
SELECT
    feature_id, rule, chosen.name AS action_name, other.name AS against_name, units, difference,
    CAST(difference - margin AS REAL) AS ci95_low, CAST(difference + margin AS REAL) AS ci95_high,
    held_out_units, held_out_difference,
    CAST(held_out_difference - held_out_margin AS REAL) AS held_out_ci95_low,
    CAST(held_out_difference + held_out_margin AS REAL) AS held_out_ci95_high,
    current
FROM evidence_horizon
JOIN contrast USING (tick)
JOIN feature_lives USING (feature_id)
JOIN action AS chosen ON chosen.action_id = contrast.action_id
JOIN action AS other ON other.action_id = against_id
WHERE live;

DROP VIEW evidence;

-- For each live feature and action, what the last fit found, on fitted and on held-out rows.
CREATE VIEW evidence AS
SELECT
    feature_id, rule, action, action_name,
    fitted.rows, fitted.mean_reward, fitted.effect,
    CAST(fitted.effect - fitted.margin AS REAL) AS ci95_low,
    CAST(fitted.effect + fitted.margin AS REAL) AS ci95_high,
    held.rows AS held_out_rows, held.mean_reward AS held_out_mean_reward,
    held.effect AS held_out_effect,
    CAST(held.effect - held.margin AS REAL) AS held_out_ci95_low,
    CAST(held.effect + held.margin AS REAL) AS held_out_ci95_high,
    CAST((SELECT current FROM evidence_horizon) AS INTEGER) AS current
FROM log_evidence AS fitted
JOIN log_evidence AS held USING (source_id, feature_id, action_id)
JOIN feature_lives USING (feature_id)
JOIN actions USING (action_id)
WHERE source_id = (SELECT max(source_id) FROM logs) AND live
    AND NOT fitted.held_out AND held.held_out;

DROP VIEW policy_estimates;

-- The policy against the one that made the logs, after each fit. Format 1 kept fewer figures, in
-- `log_estimate`.
CREATE VIEW policy_estimates AS
WITH estimates AS (
    SELECT * FROM policy_estimate WHERE tick <= (SELECT tick FROM horizon)
    UNION ALL
    SELECT
        last_tick, source_id, source,
        CASE
            WHEN effective_sample_size < 30 THEN 'too little evidence of any gain'
            WHEN policy_value - logging_value > gain_margin THEN 'better than the logging policy'
            WHEN logging_value - policy_value > gain_margin THEN 'worse than the logging policy'
            ELSE 'too little evidence of any gain'
        END,
        policy_value, policy_value - policy_margin, policy_value + policy_margin,
        logging_value, logging_value - logging_margin, logging_value + logging_margin,
        policy_value - logging_value, policy_value - logging_value - gain_margin,
        policy_value - logging_value + gain_margin,
        episodes, effective_sample_size, propensities, episodes,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
        'Release 0.1 made this estimate, without adjusting for dates or repeating ids. '
            || '`fcqldb assess` makes one that does.'
    FROM logs JOIN log_estimate USING (source_id)
)
SELECT
    source_id, source,
    CAST(iif(estimates.tick = latest.tick AND NOT current, 'for an earlier policy: ', '') || verdict
        AS TEXT) AS verdict,
    policy_value, ci95_low, ci95_high, logging_value, logging_ci95_low, logging_ci95_high,
    gain, gain_ci95_low, gain_ci95_high, episodes, effective_sample_size, propensities, units,
    best_single_action, best_single_value, targeting_gain, targeting_ci95_low, targeting_ci95_high,
    log_gain, log_gain_ci95_low, log_gain_ci95_high, remarks,
    CAST(estimates.tick = latest.tick AND current AS INTEGER) AS current
FROM estimates, evidence_horizon AS latest
ORDER BY estimates.tick;
