-- What the user did to the run between two steps. Its effects are rows of `feature_event`; these
-- rows are the commands, which `verify` applies again.
CREATE TABLE steering (
    steering_id INTEGER PRIMARY KEY,
    tick REAL NOT NULL,
    finished_episodes INTEGER NOT NULL,  -- orders it against an episode abandoned at the same tick
    verb TEXT NOT NULL CHECK (verb IN ('add', 'pin', 'ban', 'forbid', 'lift')),
    feature_id INTEGER NOT NULL REFERENCES feature,
    reason TEXT
) STRICT;

CREATE TRIGGER steering_no_update BEFORE UPDATE ON steering
BEGIN SELECT raise(ABORT, 'steering is append-only'); END;
CREATE TRIGGER steering_no_delete BEFORE DELETE ON steering
BEGIN SELECT raise(ABORT, 'steering is append-only'); END;

CREATE VIEW steering_events AS
SELECT
    steering_id, finished_episodes, tick, verb, feature_id, rule, action, action_name, reason
FROM steering JOIN feature USING (feature_id) LEFT JOIN actions ON action_id = forbidden_action_id
WHERE tick <= (SELECT tick FROM horizon);
