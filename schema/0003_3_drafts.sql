-- The drafts of `fitted` and `simplify`: models, and the short policies that are fitted to them.
--
-- A draft never changes. Its rules are rows of `feature` with the tier -1. When it is published, those
-- that tell actions apart become features, and its values become their F values.

CREATE TABLE draft (
    draft_id INTEGER PRIMARY KEY,
    tick ANY NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('model', 'short')),
    model_id INTEGER  -- the draft that estimates its values: a model's is itself
) STRICT;

-- A model's variances and shrinkages, and a short policy's size.
CREATE TABLE draft_figure (
    draft_id INTEGER NOT NULL REFERENCES draft,
    name TEXT NOT NULL,
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    PRIMARY KEY (draft_id, name)
) STRICT, WITHOUT ROWID;

-- A line of a short policy, or a feature of a model. Those that choose or avoid come first.
CREATE TABLE draft_entry (
    draft_id INTEGER NOT NULL REFERENCES draft,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('choose', 'avoid', 'else', 'score', 'slope', 'level')),
    rule TEXT NOT NULL,
    contrast TEXT NOT NULL,  -- the actions that it is about
    is_family INTEGER NOT NULL CHECK (is_family IN (0, 1)),
    text TEXT NOT NULL,
    effect REAL,
    standard_error REAL,
    support INTEGER,
    share REAL,
    PRIMARY KEY (draft_id, position)
) STRICT, WITHOUT ROWID;

-- What an entry gives an action where a rule holds. A `hope` is the value by which a model explores.
CREATE TABLE draft_member (
    draft_id INTEGER NOT NULL REFERENCES draft,
    position INTEGER NOT NULL,
    action_id INTEGER NOT NULL REFERENCES action,
    feature_id INTEGER NOT NULL REFERENCES feature,
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    hope REAL NOT NULL,
    PRIMARY KEY (draft_id, position, action_id)
) STRICT, WITHOUT ROWID;

-- An input is 1 where a rule holds and else 0, or it is a number between two bounds.
CREATE TABLE draft_input (
    draft_id INTEGER NOT NULL REFERENCES draft,
    input INTEGER NOT NULL,
    feature_id INTEGER REFERENCES feature,
    attribute_id INTEGER REFERENCES attribute,
    divisor_id INTEGER REFERENCES attribute,  -- if the number is a ratio
    usual REAL,  -- what a missing number counts as
    low REAL,
    high REAL,
    PRIMARY KEY (draft_id, input),
    CHECK ((feature_id IS NULL) != (attribute_id IS NULL))
) STRICT, WITHOUT ROWID;

-- A wave is cos(phase + the sum of frequency * input), and has a row for each of its inputs. Waves are
-- numbered after the inputs.
CREATE TABLE draft_wave (
    draft_id INTEGER NOT NULL REFERENCES draft,
    wave INTEGER NOT NULL,
    input INTEGER NOT NULL,
    frequency REAL NOT NULL,
    phase REAL NOT NULL,
    PRIMARY KEY (draft_id, wave, input)
) STRICT, WITHOUT ROWID;

-- How much of a term each action gets. An action without a row gets none.
CREATE TABLE draft_contrast (
    draft_id INTEGER NOT NULL REFERENCES draft,
    contrast INTEGER NOT NULL,
    action_id INTEGER NOT NULL REFERENCES action,
    factor REAL NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (draft_id, contrast, action_id)
) STRICT, WITHOUT ROWID;

-- A term adds weight * its input or wave * its contrast's factor.
CREATE TABLE draft_term (
    draft_id INTEGER NOT NULL REFERENCES draft,
    contrast INTEGER NOT NULL,
    source INTEGER NOT NULL,  -- the number of an input or a wave
    weight REAL NOT NULL CHECK (abs(weight) < 9e999),
    hope REAL NOT NULL,
    PRIMARY KEY (draft_id, contrast, source)
) STRICT, WITHOUT ROWID;

-- A model's Q table: what one state's own steps add to the terms.
CREATE TABLE draft_cell (
    draft_id INTEGER NOT NULL REFERENCES draft,
    state_id INTEGER NOT NULL REFERENCES state,
    action_id INTEGER NOT NULL REFERENCES action,
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    hope REAL NOT NULL,
    support INTEGER NOT NULL,
    standard_error REAL,  -- NULL for an action that was never allowed there
    PRIMARY KEY (draft_id, state_id, action_id)
) STRICT, WITHOUT ROWID;

-- The draft that plays a turn. The entrants of a contest meet the same episodes: each plays one with
-- the environment's seed of `seed_episode`.
CREATE TABLE turn_draft (
    tick ANY PRIMARY KEY,
    draft_id INTEGER REFERENCES draft,  -- NULL for a published policy of an older format
    sampled INTEGER NOT NULL CHECK (sampled IN (0, 1)),
    seed_episode INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE contest_draft (
    contest_id INTEGER PRIMARY KEY REFERENCES contest,
    draft_id INTEGER NOT NULL REFERENCES draft
) STRICT;

CREATE TRIGGER draft_no_update BEFORE UPDATE ON draft
BEGIN SELECT raise(ABORT, 'draft is append-only'); END;
CREATE TRIGGER draft_no_delete BEFORE DELETE ON draft
BEGIN SELECT raise(ABORT, 'draft is append-only'); END;

-- The steps that rounds are fitted on. When it is full, those of the highest rank are dropped.
CREATE TABLE replay (
    tick INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,  -- the tick, or 0 for a late step or a log's, whose time it does not tell
    visit INTEGER NOT NULL,  -- steps that share one are not independent
    state_id INTEGER NOT NULL,
    mask TEXT NOT NULL,
    action_id INTEGER NOT NULL,
    reward REAL NOT NULL,
    next_state_id INTEGER NOT NULL,  -- the state itself after termination
    next_mask TEXT NOT NULL,
    ending INTEGER NOT NULL,
    level REAL NOT NULL,
    weight REAL NOT NULL,
    commonness REAL NOT NULL,  -- the root of the share of the steps so far that had such an outcome
    rank REAL NOT NULL  -- that, times a lot from 0 to 1
) STRICT;

-- How many steps have had each kind of outcome.
CREATE TABLE replay_stratum (stratum INTEGER PRIMARY KEY, steps INTEGER NOT NULL) STRICT;
