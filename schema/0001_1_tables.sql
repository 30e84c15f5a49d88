-- The tables of one run.
--
-- Time is the `tick`: the number of steps taken in the whole run. What step t teaches is stamped t,
-- what a user changes between steps t and t + 1 is stamped t + 0.5, and step t acts on everything
-- stamped before t. History rows are never changed, so any earlier policy can be read back.

CREATE TABLE run (
    run_id INTEGER PRIMARY KEY CHECK (run_id = 1),
    learner TEXT NOT NULL,
    seed INTEGER NOT NULL,
    environment TEXT,  -- a Gymnasium id, or NULL where an id would not rebuild the environment
    environment_kwargs TEXT NOT NULL CHECK (json_valid(environment_kwargs)),
    combine TEXT NOT NULL CHECK (combine IN ('max', 'sum')),
    table_tier INTEGER NOT NULL,  -- the tier of the Q-table rows
    first_kept_tick INTEGER NOT NULL DEFAULT 1,  -- the retention watermark
    keep_steps INTEGER NOT NULL DEFAULT 0  -- the retention limit, or 0 to keep every step
) STRICT;

CREATE TABLE setting (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL CHECK (json_valid(value))
) STRICT, WITHOUT ROWID;

-- Starts, stops and versions. Nothing that is learned depends on these rows.
CREATE TABLE run_event (
    event_id INTEGER PRIMARY KEY,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    tick INTEGER NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT
) STRICT;

CREATE TABLE attribute (
    attribute_id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('category', 'number')),
    path TEXT NOT NULL,  -- where the attribute sits in a raw observation
    decoder TEXT NOT NULL,
    remembered INTEGER NOT NULL CHECK (remembered IN (0, 1))  -- 1 if the learner's memory adds it
) STRICT;

CREATE TABLE attribute_label (
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    code INTEGER NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (attribute_id, code)
) STRICT, WITHOUT ROWID;

CREATE TABLE action (
    action_id INTEGER PRIMARY KEY,
    value ANY NOT NULL UNIQUE,
    name TEXT NOT NULL,
    vector INTEGER NOT NULL CHECK (vector IN (0, 1))
) STRICT;

-- Retention may drop a state's values but never its id, which learners may count or sort by.
CREATE TABLE state (
    state_id INTEGER PRIMARY KEY,
    digest INTEGER NOT NULL UNIQUE  -- finds a state from its values
) STRICT;

CREATE TABLE state_value (
    state_id INTEGER NOT NULL REFERENCES state,
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    value ANY,  -- NULL is a missing value
    PRIMARY KEY (state_id, attribute_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE episode (
    episode INTEGER PRIMARY KEY CHECK (episode >= 1),
    first_tick INTEGER NOT NULL,
    steps INTEGER NOT NULL CHECK (steps >= 1),
    total_reward REAL NOT NULL CHECK (abs(total_reward) < 9e999),
    ending INTEGER NOT NULL CHECK (ending BETWEEN 0 AND 3)  -- open, terminated, truncated, abandoned
) STRICT;

CREATE TABLE step (
    tick INTEGER PRIMARY KEY,
    episode INTEGER NOT NULL REFERENCES episode,
    state_id INTEGER NOT NULL REFERENCES state,
    action_id INTEGER NOT NULL REFERENCES action,
    probability REAL CHECK (probability BETWEEN 0 AND 1),  -- NULL where a log does not say
    reward REAL NOT NULL CHECK (abs(reward) < 9e999),
    next_state_id INTEGER NOT NULL REFERENCES state,
    ending INTEGER NOT NULL CHECK (ending BETWEEN 0 AND 2),  -- none, terminated, truncated
    chooser INTEGER NOT NULL CHECK (chooser BETWEEN 0 AND 3),  -- random, feature, table, log
    mask TEXT NOT NULL,  -- the environment's: a 0 or 1 for each action, or '' for all allowed
    next_mask TEXT NOT NULL
) STRICT;

-- A log that steps were read from, and each such step's row in it.
CREATE TABLE source (
    source_id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE source_row (
    tick INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL REFERENCES source,
    row_number INTEGER NOT NULL,
    held_out INTEGER NOT NULL CHECK (held_out IN (0, 1))
) STRICT;

-- A conjunction with values, or one that forbids an action, or one that may not be adopted.
CREATE TABLE feature (
    feature_id INTEGER PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('value', 'prohibition', 'ban')),
    rule TEXT NOT NULL,
    arity INTEGER NOT NULL CHECK (arity >= 0),
    tier INTEGER NOT NULL,
    forbidden_action_id INTEGER REFERENCES action,
    CHECK ((role = 'prohibition') = (forbidden_action_id IS NOT NULL))
) STRICT;

CREATE TABLE feature_condition (
    feature_id INTEGER NOT NULL REFERENCES feature,
    position INTEGER NOT NULL,
    member INTEGER NOT NULL,  -- `in` has a row for each member of its set
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    op TEXT NOT NULL CHECK (op IN ('=', '!=', '<=', '>', 'in')),
    value ANY,  -- NULL is a missing value
    PRIMARY KEY (feature_id, position, member)
) STRICT, WITHOUT ROWID;

CREATE TABLE feature_event (
    event_id INTEGER PRIMARY KEY,
    tick ANY NOT NULL,
    episode INTEGER NOT NULL,
    step INTEGER NOT NULL,
    feature_id INTEGER NOT NULL REFERENCES feature,
    kind TEXT NOT NULL,  -- a feature's first event is its birth, and `removed` is its last
    parent_id INTEGER REFERENCES feature,
    state_id INTEGER REFERENCES state,  -- the state that prompted it
    action_id INTEGER REFERENCES action,
    gain_ratio REAL CHECK (abs(gain_ratio) < 9e999),
    score REAL CHECK (abs(score) < 9e999),  -- the learner's own test, where it has one
    reason TEXT
) STRICT;

-- Finds a feature's birth, pin and removal.
CREATE INDEX feature_event_by_feature ON feature_event (feature_id, kind);

-- A feature is removed once.
CREATE UNIQUE INDEX feature_removal ON feature_event (feature_id) WHERE kind = 'removed';

-- The counts from which an event's gain ratio was computed.
CREATE TABLE event_class_count (
    event_id INTEGER NOT NULL REFERENCES feature_event,
    class ANY NOT NULL,
    matched INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (event_id, class),
    CHECK (matched BETWEEN 0 AND total)
) STRICT, WITHOUT ROWID;

CREATE TABLE event_rival (
    event_id INTEGER NOT NULL REFERENCES feature_event,
    rank INTEGER NOT NULL,
    rule TEXT NOT NULL,
    gain_ratio REAL NOT NULL,
    PRIMARY KEY (event_id, rank)
) STRICT, WITHOUT ROWID;

-- The history of F values. A NULL value withdraws the one before it.
CREATE TABLE f_value (
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL REFERENCES action,
    tick ANY NOT NULL,
    value REAL CHECK (abs(value) < 9e999),
    support INTEGER,
    standard_error REAL,
    PRIMARY KEY (feature_id, action_id, tick)
) STRICT, WITHOUT ROWID;

-- The states that have ever been in the Q table.
CREATE TABLE table_state (
    state_id INTEGER PRIMARY KEY REFERENCES state,
    tick ANY NOT NULL,
    reward_class REAL
) STRICT;

-- The history of Q values. Where rows are summed, a Q-table row contributes a correction, and the
-- Q value is that plus `features_sum`. A NULL contribution withdraws the one before it.
CREATE TABLE q_value (
    state_id INTEGER NOT NULL REFERENCES table_state,
    action_id INTEGER NOT NULL REFERENCES action,
    tick ANY NOT NULL,
    contribution REAL CHECK (abs(contribution) < 9e999),
    features_sum REAL,
    support INTEGER,
    standard_error REAL,
    PRIMARY KEY (state_id, action_id, tick)
) STRICT, WITHOUT ROWID;

-- The history of a learner's scalars, such as its temperature.
CREATE TABLE parameter (
    name TEXT NOT NULL,
    tick ANY NOT NULL,
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    PRIMARY KEY (name, tick)
) STRICT, WITHOUT ROWID;

-- The reward classes of `fcql`.
CREATE TABLE reward_class (
    reward REAL PRIMARY KEY,
    tick ANY NOT NULL
) STRICT, WITHOUT ROWID;
