-- The summary of many runs. The views are its public interface, and show the listed runs.
-- This script also brings a summary of an earlier format up to date.

PRAGMA application_id = 1178816851;  -- "FCQS"
PRAGMA user_version = 2;

CREATE TABLE IF NOT EXISTS run (
    run_id INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    seed INTEGER NOT NULL,
    file TEXT,  -- NULL if only this summary was kept
    recipe TEXT,  -- what the runner was told to learn, and
    goal TEXT,  -- how far; both NULL for a run that it did not make
    episodes INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    final_return REAL,
    features INTEGER NOT NULL,
    table_states INTEGER NOT NULL,
    UNIQUE (variant, seed)
) STRICT;

-- The runs that the last command asked for. Others are kept, in case they are asked for again.
CREATE TABLE IF NOT EXISTS listed_run (
    place INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    seed INTEGER NOT NULL,
    UNIQUE (variant, seed)
) STRICT;

CREATE TABLE IF NOT EXISTS run_setting (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    name TEXT NOT NULL,
    value ANY,
    PRIMARY KEY (run_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS run_measure (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    name TEXT NOT NULL,
    value ANY,
    PRIMARY KEY (run_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS run_block (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    axis TEXT NOT NULL CHECK (axis IN ('episodes', 'steps')),
    width INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- where on the axis the block's last episode ended
    episodes INTEGER NOT NULL,
    total_reward REAL NOT NULL,
    features INTEGER NOT NULL,
    table_states INTEGER NOT NULL,  -- all that have entered the Q table so far
    PRIMARY KEY (run_id, axis, position)
) STRICT, WITHOUT ROWID;

-- The final reward a step of a run in which no episode terminated.
CREATE TABLE IF NOT EXISTS run_rate (
    run_id INTEGER PRIMARY KEY REFERENCES run ON DELETE CASCADE,
    reward_per_step REAL NOT NULL
) STRICT;

-- What such a run earned, in blocks of steps.
CREATE TABLE IF NOT EXISTS run_reward_block (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    width INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- the block's last step
    steps INTEGER NOT NULL,
    reward REAL NOT NULL,
    PRIMARY KEY (run_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS run_feature (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    feature_id INTEGER NOT NULL,
    rule TEXT NOT NULL,
    arity INTEGER NOT NULL,
    gain_ratio REAL,
    born_episode INTEGER NOT NULL,
    action_name TEXT,
    value REAL,
    PRIMARY KEY (run_id, feature_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS run_evaluation (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    total_reward REAL NOT NULL,
    ending TEXT NOT NULL,
    PRIMARY KEY (run_id, episode)
) STRICT, WITHOUT ROWID;

-- A mean over a variant's runs, with its 95% bootstrap interval.
CREATE TABLE IF NOT EXISTS interval (
    variant TEXT NOT NULL,
    quantity TEXT NOT NULL,
    axis TEXT NOT NULL CHECK (axis IN ('episodes', 'steps', 'end')),
    position INTEGER NOT NULL,
    mean REAL NOT NULL,
    low REAL,
    high REAL,
    PRIMARY KEY (variant, quantity, axis, position)
) STRICT, WITHOUT ROWID;

DROP VIEW IF EXISTS runs;
CREATE VIEW runs AS
WITH tasks AS MATERIALIZED (
    SELECT run.*, place, reward_per_step, (
        SELECT json_group_object(name, value) FROM (
            SELECT name, value FROM run_setting
            WHERE run_id = run.run_id AND (name = 'env' OR name GLOB 'env_kwargs.*') ORDER BY name
        )
    ) AS task
    FROM listed_run JOIN run USING (variant, seed) LEFT JOIN run_rate USING (run_id)
),
-- All the runs of a task share a measure: the return, once any of them has seen it end.
measured AS (
    SELECT *, min(reward_per_step IS NOT NULL) FILTER (WHERE steps > 0) OVER (PARTITION BY task)
        AS per_step
    FROM tasks
)
SELECT
    run_id, variant, seed, episodes, steps, final_return,
    (SELECT avg(total_reward) FROM run_evaluation WHERE run_id = run.run_id) AS evaluated_return,
    features, table_states, file, place,
    iif(per_step, 'reward a step', 'return') AS measure,
    iif(per_step, reward_per_step, NULL) AS reward_per_step,
    (
        SELECT sum(total_reward) / sum(steps) FROM run_evaluation
        WHERE run_id = run.run_id AND per_step
    ) AS evaluated_per_step
FROM measured AS run
ORDER BY place;

DROP VIEW IF EXISTS settings;
CREATE VIEW settings AS
SELECT run_id, variant, seed, name, value FROM runs JOIN run_setting USING (run_id);

DROP VIEW IF EXISTS measures;
CREATE VIEW measures AS
SELECT run_id, variant, seed, name, value FROM runs JOIN run_measure USING (run_id);

DROP VIEW IF EXISTS features;
CREATE VIEW features AS
SELECT variant, seed, run_feature.* FROM runs JOIN run_feature USING (run_id);

DROP VIEW IF EXISTS evaluations;
CREATE VIEW evaluations AS
SELECT variant, seed, run_evaluation.* FROM runs JOIN run_evaluation USING (run_id);

-- Each run's curve in at most 50 points, which are the same for all the runs of a variant.
DROP VIEW IF EXISTS run_curves;
CREATE VIEW run_curves AS
WITH scales AS MATERIALIZED (
    SELECT
        variant, axis, max(position) AS length,
        max(width) * ((max(position) - 1) / (50 * max(width)) + 1) AS span
    FROM runs JOIN run_block USING (run_id)
    GROUP BY variant, axis
),
points AS (
    -- Beside max(), SQLite takes the bare columns from the row that has the maximum.
    SELECT
        run_id, variant, seed, axis, span, length, max(position) AS reached,
        sum(total_reward) / sum(run_block.episodes) AS mean_return,
        run_block.features, run_block.table_states
    FROM scales JOIN runs USING (variant) CROSS JOIN run_block USING (run_id, axis)
    GROUP BY run_id, axis, (position - 1) / span
)
SELECT
    run_id, variant, seed, axis, min(((reached - 1) / span + 1) * span, length) AS position,
    mean_return, features, table_states
FROM points;

-- The same for the reward a step, by steps, in the tasks that never end.
DROP VIEW IF EXISTS run_reward_curves;
CREATE VIEW run_reward_curves AS
WITH scales AS MATERIALIZED (
    SELECT
        variant, max(position) AS length,
        max(width) * ((max(position) - 1) / (50 * max(width)) + 1) AS span
    FROM runs JOIN run_reward_block USING (run_id)
    WHERE measure != 'return' GROUP BY variant
)
SELECT
    run_id, variant, seed, min(((position - 1) / span + 1) * span, length) AS position,
    sum(reward) / sum(block.steps) AS reward_per_step
FROM scales JOIN runs USING (variant) CROSS JOIN run_reward_block AS block USING (run_id)
GROUP BY 1, 4;

DROP VIEW IF EXISTS curves;
CREATE VIEW curves AS SELECT * FROM interval WHERE axis != 'end';

DROP VIEW IF EXISTS comparison;
CREATE VIEW comparison AS
SELECT
    runs.variant, count(*) AS runs, avg(episodes) AS episodes, avg(steps) AS steps,
    avg(final_return) AS final_return, final.low, final.high,
    avg(evaluated_return) AS evaluated_return,
    evaluated.low AS evaluated_low, evaluated.high AS evaluated_high,
    avg(features) AS features, avg(table_states) AS table_states, measure,
    avg(reward_per_step) AS reward_per_step, rate.low AS per_step_low, rate.high AS per_step_high,
    avg(evaluated_per_step) AS evaluated_per_step,
    evaluated_rate.low AS evaluated_per_step_low, evaluated_rate.high AS evaluated_per_step_high
FROM runs
LEFT JOIN interval AS final ON (final.variant, final.quantity) = (runs.variant, 'final_return')
LEFT JOIN interval AS evaluated
    ON (evaluated.variant, evaluated.quantity) = (runs.variant, 'evaluated_return')
LEFT JOIN interval AS rate
    ON (rate.variant, rate.quantity, rate.axis) = (runs.variant, 'reward_per_step', 'end')
LEFT JOIN interval AS evaluated_rate
    ON (evaluated_rate.variant, evaluated_rate.quantity) = (runs.variant, 'evaluated_per_step')
GROUP BY runs.variant
ORDER BY min(place);
