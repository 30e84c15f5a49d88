-- Learning from logged decisions: how each log was read, and the evidence for what was learned.

CREATE TABLE log_fit (
    source_id INTEGER PRIMARY KEY REFERENCES source,
    content_sha256 TEXT NOT NULL UNIQUE,  -- of its steps, whatever their order and file format
    steps INTEGER NOT NULL,  -- with those that an earlier log had already brought
    min_support INTEGER NOT NULL,
    first_tick INTEGER NOT NULL,
    last_tick INTEGER NOT NULL,
    held_out_rows INTEGER NOT NULL
) STRICT;

CREATE TABLE log_column (
    source_id INTEGER NOT NULL REFERENCES source,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    type TEXT CHECK (type IN ('number', 'code', 'boolean', 'text', 'mixed')),
    distinct_values INTEGER,
    missing INTEGER,
    PRIMARY KEY (source_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_note (
    source_id INTEGER NOT NULL REFERENCES source,
    position INTEGER NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (source_id, position)
) STRICT, WITHOUT ROWID;

-- How a table's rows were linked into episodes, which is how the next log's are by default.
CREATE TABLE log_role (
    source_id INTEGER NOT NULL REFERENCES source,
    role TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (source_id, role)
) STRICT, WITHOUT ROWID;

-- The rows of a table of sequences, by which it is known again when it has grown.
CREATE TABLE log_table (
    source_id INTEGER PRIMARY KEY REFERENCES source,
    rows INTEGER NOT NULL,
    rows_sha256 TEXT NOT NULL
) STRICT;

-- The texts that were named as missing values. A rule list has them without their source.
CREATE TABLE missing_text (
    text TEXT PRIMARY KEY,
    source_id INTEGER REFERENCES source
) STRICT, WITHOUT ROWID;

-- What was done after the step with this tick, so that a replay can do it in the same order: a
-- log was fitted, more actions became known, or caution was lifted to explore an environment.
CREATE TABLE log_event (
    log_event_id INTEGER PRIMARY KEY,
    tick INTEGER NOT NULL,
    finished_episodes INTEGER NOT NULL,
    last_steering_id INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('fit', 'actions', 'exploring')),
    subject INTEGER  -- the source, or the first of the new actions
) STRICT;

-- A prohibition that stands for a lack of support: of `rows` that its rule matched when it was
-- made, only `action_rows` took its action.
CREATE TABLE caution (
    feature_id INTEGER PRIMARY KEY REFERENCES feature,
    rows INTEGER NOT NULL,
    action_rows INTEGER NOT NULL
) STRICT;

-- The following three tables describe all the logs so far, once a source has been fitted.

-- The values that the fitted rows have: every category, and a number's least and greatest.
CREATE TABLE log_value (
    source_id INTEGER NOT NULL REFERENCES source,
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    position INTEGER NOT NULL,
    value ANY,
    PRIMARY KEY (source_id, attribute_id, position)
) STRICT, WITHOUT ROWID;

-- A margin is half the width of a 95% interval.
CREATE TABLE log_evidence (
    source_id INTEGER NOT NULL REFERENCES source,
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL REFERENCES action,
    held_out INTEGER NOT NULL CHECK (held_out IN (0, 1)),
    rows INTEGER NOT NULL,
    mean_reward REAL,
    effect REAL,
    margin REAL,
    PRIMARY KEY (source_id, feature_id, action_id, held_out)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_estimate (
    source_id INTEGER PRIMARY KEY REFERENCES source,
    episodes INTEGER NOT NULL,
    effective_sample_size REAL NOT NULL,
    propensities TEXT NOT NULL CHECK (propensities IN ('given', 'estimated', 'partly given')),
    policy_value REAL NOT NULL,
    policy_margin REAL NOT NULL,
    logging_value REAL NOT NULL,
    logging_margin REAL NOT NULL,
    gain_margin REAL NOT NULL
) STRICT;

CREATE VIEW logs AS
SELECT
    source_id, name AS source, sha256, last_tick - first_tick + 1 AS rows, held_out_rows,
    first_tick, last_tick
FROM source JOIN log_fit USING (source_id)
WHERE last_tick <= (SELECT tick FROM horizon);

CREATE VIEW log_columns AS
SELECT source_id, source, position, name, role, type, distinct_values, missing
FROM logs JOIN log_column USING (source_id);

CREATE VIEW log_notes AS
SELECT source_id, source, position, note FROM logs JOIN log_note USING (source_id);

CREATE VIEW cautions AS
SELECT feature_id, rule, action, action_name, rows, action_rows
FROM prohibitions JOIN caution USING (feature_id);

-- For each live feature and action, what the last fit found, on fitted and on held-out rows.
CREATE VIEW evidence AS
SELECT
    feature_id, rule, action, action_name,
    fitted.rows, fitted.mean_reward, fitted.effect,
    fitted.effect - fitted.margin AS ci95_low, fitted.effect + fitted.margin AS ci95_high,
    held.rows AS held_out_rows, held.mean_reward AS held_out_mean_reward,
    held.effect AS held_out_effect,
    held.effect - held.margin AS held_out_ci95_low, held.effect + held.margin AS held_out_ci95_high
FROM log_evidence AS fitted
JOIN log_evidence AS held USING (source_id, feature_id, action_id)
JOIN feature_lives USING (feature_id)
JOIN actions USING (action_id)
WHERE source_id = (SELECT max(source_id) FROM logs) AND live
    AND NOT fitted.held_out AND held.held_out;

-- The source rows that `evidence` counts. Filter it by feature_id: it matches rules as it runs.
CREATE VIEW evidence_rows AS
SELECT
    feature_id, action, action_name, source, row_number AS source_row, held_out, reward,
    step.tick
FROM feature
CROSS JOIN logs
CROSS JOIN source_row ON source_row.tick BETWEEN first_tick AND last_tick
CROSS JOIN step ON step.tick = source_row.tick
CROSS JOIN rule_matches USING (feature_id, state_id)
CROSS JOIN actions USING (action_id)
WHERE feature_id IN (SELECT feature_id FROM feature_lives WHERE live AND role = 'value');

-- The greedy policy against the one that made the log, on held-out episodes, after each fit.
-- Intervals rest on averages, so under 30 effective episodes nothing is concluded from them.
CREATE VIEW policy_estimates AS
SELECT
    source_id, source,
    CASE
        WHEN effective_sample_size < 30 THEN 'too little evidence of any gain'
        WHEN policy_value - logging_value > gain_margin THEN 'better than the logging policy'
        WHEN logging_value - policy_value > gain_margin THEN 'worse than the logging policy'
        ELSE 'too little evidence of any gain'
    END AS verdict,
    policy_value, policy_value - policy_margin AS ci95_low,
    policy_value + policy_margin AS ci95_high,
    logging_value, logging_value - logging_margin AS logging_ci95_low,
    logging_value + logging_margin AS logging_ci95_high,
    policy_value - logging_value AS gain,
    policy_value - logging_value - gain_margin AS gain_ci95_low,
    policy_value - logging_value + gain_margin AS gain_ci95_high,
    episodes, effective_sample_size, propensities
FROM logs JOIN log_estimate USING (source_id);
