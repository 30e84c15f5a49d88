-- Where recent rewards contradicted the earlier ones. The learner then sets aside what it had
-- sampled up to `since_tick` wherever the rule holds. The step log keeps every step.
CREATE TABLE change (
    change_id INTEGER PRIMARY KEY,
    tick INTEGER NOT NULL,  -- when it was noticed
    since_tick INTEGER NOT NULL,  -- the last step before it, as near as can be told
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL REFERENCES action,
    steps INTEGER NOT NULL,  -- those since then that took the action where the rule holds
    shift REAL NOT NULL,  -- in their mean reward; for a log, in the action's lead over its rival
    score REAL NOT NULL  -- the evidence, in nats
) STRICT;

CREATE TRIGGER change_no_update BEFORE UPDATE ON change
BEGIN SELECT raise(ABORT, 'change is append-only'); END;
CREATE TRIGGER change_no_delete BEFORE DELETE ON change
BEGIN SELECT raise(ABORT, 'change is append-only'); END;

CREATE VIEW changes AS
SELECT change_id, tick, since_tick, feature_id, rule, action, action_name, steps, shift, score
FROM change JOIN feature USING (feature_id) JOIN actions USING (action_id)
WHERE tick <= (SELECT tick FROM horizon);
