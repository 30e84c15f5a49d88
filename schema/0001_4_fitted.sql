-- What `fitted` keeps between rounds. Both are derived from the step log, and are not audit rows.

-- Steps fall into strata by outcome, so that rare outcomes stay in the sample.
CREATE TABLE sample_stratum (
    stratum INTEGER PRIMARY KEY,  -- odd for steps that terminate
    steps INTEGER NOT NULL,  -- how many the log has had
    keep_rate REAL NOT NULL CHECK (keep_rate BETWEEN 0 AND 1)
) STRICT;

-- The bounded sample that rounds are fitted on. Steps that are alike share a row.
CREATE TABLE sample (
    action_id INTEGER NOT NULL,
    state_id INTEGER NOT NULL REFERENCES state,
    next_state_id INTEGER NOT NULL REFERENCES state,  -- the state itself after termination
    next_mask TEXT NOT NULL,
    stratum INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    mean_reward REAL NOT NULL,
    reward_scatter REAL NOT NULL,  -- the sum of squares about the mean
    lot REAL NOT NULL,  -- the least of its steps' lots; the row stays while this is under keep_rate
    PRIMARY KEY (action_id, state_id, next_state_id, next_mask, stratum)
) STRICT, WITHOUT ROWID;

-- The terms of the regression: a feature's value for one action, or for all of them.
CREATE TABLE fitted_term (
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL,  -- -1 for all actions
    PRIMARY KEY (feature_id, action_id)
) STRICT, WITHOUT ROWID;
