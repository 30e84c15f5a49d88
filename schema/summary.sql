-- The summary of many runs. The views are its public interface, and show the listed runs.

PRAGMA application_id = 1178816851;  -- "FCQS"
PRAGMA user_version = 1;

CREATE TABLE run (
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
CREATE TABLE listed_run (
    place INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    seed INTEGER NOT NULL,
    UNIQUE (variant, seed)
) STRICT;

CREATE TABLE run_setting (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    name TEXT NOT NULL,
    value ANY,
    PRIMARY KEY (run_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE run_measure (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    name TEXT NOT NULL,
    value ANY,
    PRIMARY KEY (run_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE run_block (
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

CREATE TABLE run_feature (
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

CREATE TABLE run_evaluation (
    run_id INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    total_reward REAL NOT NULL,
    ending TEXT NOT NULL,
    PRIMARY KEY (run_id, episode)
) STRICT, WITHOUT ROWID;

-- A mean over a variant's runs, with its 95% bootstrap interval.
CREATE TABLE interval (
    variant TEXT NOT NULL,
    quantity TEXT NOT NULL,
    axis TEXT NOT NULL CHECK (axis IN ('episodes', 'steps', 'end')),
    position INTEGER NOT NULL,
    mean REAL NOT NULL,
    low REAL,
    high REAL,
    PRIMARY KEY (variant, quantity, axis, position)
) STRICT, WITHOUT ROWID;

CREATE VIEW runs AS
SELECT
    run_id, variant, seed, episodes, steps, final_return,
    (SELECT avg(total_reward) FROM run_evaluation WHERE run_id = run.run_id) AS evaluated_return,
    features, table_states, file, place
FROM listed_run JOIN run USING (variant, seed)
ORDER BY place;

CREATE VIEW settings AS
SELECT run_id, variant, seed, name, value FROM runs JOIN run_setting USING (run_id);

CREATE VIEW measures AS
SELECT run_id, variant, seed, name, value FROM runs JOIN run_measure USING (run_id);

CREATE VIEW features AS
SELECT variant, seed, run_feature.* FROM runs JOIN run_feature USING (run_id);

CREATE VIEW evaluations AS
SELECT variant, seed, run_evaluation.* FROM runs JOIN run_evaluation USING (run_id);

-- Each run's curve in at most 50 points, which are the same for all the runs of a variant.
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

CREATE VIEW curves AS SELECT * FROM interval WHERE axis != 'end';

CREATE VIEW comparison AS
SELECT
    runs.variant, count(*) AS runs, avg(episodes) AS episodes, avg(steps) AS steps,
    avg(final_return) AS final_return, final.low, final.high,
    avg(evaluated_return) AS evaluated_return,
    evaluated.low AS evaluated_low, evaluated.high AS evaluated_high,
    avg(features) AS features, avg(table_states) AS table_states
FROM runs
LEFT JOIN interval AS final ON (final.variant, final.quantity) = (runs.variant, 'final_return')
LEFT JOIN interval AS evaluated
    ON (evaluated.variant, evaluated.quantity) = (runs.variant, 'evaluated_return')
GROUP BY runs.variant
ORDER BY min(place);
