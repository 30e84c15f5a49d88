-- Live decisions and their rewards. docs/live.md describes them.
--
-- In `decision`, `outcome` and `decision_end`, `tick` is the number of steps that had been learned
-- from when the row was written, and `time` is in seconds since 1970.

CREATE TABLE decision (
    decision_id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    time REAL NOT NULL,
    tick INTEGER NOT NULL,
    policy_tick REAL NOT NULL,  -- the rows stamped up to this tick decided
    edits INTEGER NOT NULL,  -- how many rows of `policy_edits` there were
    state TEXT NOT NULL,  -- a JSON array. The state gets an id when it enters the step log
    mask TEXT NOT NULL,  -- as in `step`
    action_id INTEGER NOT NULL REFERENCES action,
    probability REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),
    chooser INTEGER NOT NULL CHECK (chooser BETWEEN 0 AND 2),
    episode TEXT,  -- the user's name for it, or NULL where the decision stands alone
    first_id INTEGER,  -- the first decision of that episode
    CHECK ((episode IS NULL) = (first_id IS NULL))
) STRICT;

-- Finds an episode's latest decision, and all its decisions.
CREATE INDEX decision_by_episode ON decision (episode, first_id) WHERE episode IS NOT NULL;

CREATE TABLE outcome (
    outcome_id INTEGER PRIMARY KEY,
    decision_id INTEGER NOT NULL UNIQUE REFERENCES decision,
    time REAL NOT NULL,
    tick INTEGER NOT NULL,
    reward REAL NOT NULL CHECK (abs(reward) < 9e999),
    expired INTEGER NOT NULL CHECK (expired IN (0, 1))
) STRICT;

-- The last decision of each named episode that has ended.
CREATE TABLE decision_end (
    end_id INTEGER PRIMARY KEY,
    decision_id INTEGER NOT NULL UNIQUE REFERENCES decision,
    tick INTEGER NOT NULL
) STRICT;

-- The step that a decision became.
CREATE TABLE decision_step (
    tick INTEGER PRIMARY KEY,
    decision_id INTEGER NOT NULL UNIQUE REFERENCES decision
) STRICT;

-- A step that was learned after those of later decisions, as its reward or its end came late. Such
-- steps come in blocks, and are often failures, so they must not pass for a change in the world.
CREATE TABLE late_step (tick INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER late_step_no_update BEFORE UPDATE ON late_step
BEGIN SELECT raise(ABORT, 'late_step is append-only'); END;
CREATE TRIGGER late_step_no_delete BEFORE DELETE ON late_step
BEGIN SELECT raise(ABORT, 'late_step is append-only'); END;
CREATE TRIGGER decision_no_update BEFORE UPDATE ON decision
BEGIN SELECT raise(ABORT, 'decision is append-only'); END;
CREATE TRIGGER decision_no_delete BEFORE DELETE ON decision
BEGIN SELECT raise(ABORT, 'decision is append-only'); END;
CREATE TRIGGER outcome_no_update BEFORE UPDATE ON outcome
BEGIN SELECT raise(ABORT, 'outcome is append-only'); END;
CREATE TRIGGER outcome_no_delete BEFORE DELETE ON outcome
BEGIN SELECT raise(ABORT, 'outcome is append-only'); END;
CREATE TRIGGER decision_end_no_update BEFORE UPDATE ON decision_end
BEGIN SELECT raise(ABORT, 'decision_end is append-only'); END;
CREATE TRIGGER decision_end_no_delete BEFORE DELETE ON decision_end
BEGIN SELECT raise(ABORT, 'decision_end is append-only'); END;
CREATE TRIGGER decision_step_no_update BEFORE UPDATE ON decision_step
BEGIN SELECT raise(ABORT, 'decision_step is append-only'); END;
CREATE TRIGGER decision_step_no_delete BEFORE DELETE ON decision_step
BEGIN SELECT raise(ABORT, 'decision_step is append-only'); END;

-- What users did to the policy between two steps. Two edits can share a stamp.
CREATE VIEW policy_edits AS
SELECT tick, edit FROM (
    SELECT CAST(tick AS REAL) AS tick, CAST('steering' AS TEXT) AS edit FROM steering
    UNION ALL
    SELECT CAST(tick + 0.5 AS REAL), CAST('new actions' AS TEXT) FROM log_event WHERE kind = 'actions'
    UNION ALL
    SELECT tick, CAST('setting' AS TEXT) FROM setting_change
)
WHERE tick <= (SELECT tick FROM horizon);

CREATE VIEW decisions AS
SELECT
    decision.decision_id, key,
    CAST(strftime('%Y-%m-%dT%H:%M:%fZ', decision.time, 'unixepoch') AS TEXT) AS time,
    CAST((
        SELECT '{' || coalesce(group_concat(json_quote(name) || ':' || json_quote(
            json_extract(state, '$[' || attribute_id || ']')
        ), ','), '') || '}' FROM attribute NOT INDEXED
    ) AS TEXT) AS state,
    action.value AS action, action.name AS action_name, probability,
    CAST(nullif(mask, '') AS TEXT) AS mask, episode,
    CAST(episode IS NULL OR end_id IS NOT NULL AS INTEGER) AS last, policy_tick,
    CAST(CASE expired WHEN 0 THEN 'rewarded' WHEN 1 THEN 'expired' ELSE 'pending' END AS TEXT)
        AS status,
    reward, CAST(strftime('%Y-%m-%dT%H:%M:%fZ', outcome.time, 'unixepoch') AS TEXT) AS reward_time,
    CAST(decision_step.tick IS NOT NULL AS INTEGER) AS learned, decision_step.tick
FROM decision
JOIN action USING (action_id)
LEFT JOIN outcome ON outcome.decision_id = decision.decision_id
    AND outcome.tick + 0.5 <= (SELECT tick FROM horizon)
LEFT JOIN decision_end ON decision_end.decision_id = decision.decision_id
    AND decision_end.tick + 0.5 <= (SELECT tick FROM horizon)
LEFT JOIN decision_step ON decision_step.decision_id = decision.decision_id
    AND decision_step.tick <= (SELECT tick FROM horizon)
WHERE decision.tick + 0.5 <= (SELECT tick FROM horizon);
