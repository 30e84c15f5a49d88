-- The settings that the user changed between two steps. `setting` and `run` keep what the run began
-- with. A changed environment is a row for `env` and one for `env_kwargs`.
CREATE TABLE setting_change (
    change_id INTEGER PRIMARY KEY,
    command_id INTEGER NOT NULL,  -- the same for settings that were changed together
    tick REAL NOT NULL,
    -- These three give its place among all else that was done after the same step.
    finished_episodes INTEGER NOT NULL,
    last_steering_id INTEGER NOT NULL,
    last_log_event_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    old_value TEXT NOT NULL CHECK (json_valid(old_value)),
    new_value TEXT NOT NULL CHECK (json_valid(new_value)),
    reason TEXT
) STRICT;

CREATE TRIGGER setting_change_no_update BEFORE UPDATE ON setting_change
BEGIN SELECT raise(ABORT, 'setting_change is append-only'); END;
CREATE TRIGGER setting_change_no_delete BEFORE DELETE ON setting_change
BEGIN SELECT raise(ABORT, 'setting_change is append-only'); END;

-- The values are JSON.
CREATE VIEW setting_changes AS
SELECT change_id, finished_episodes, tick, name, old_value, new_value, reason
FROM setting_change WHERE tick <= (SELECT tick FROM horizon);

DROP VIEW settings;

CREATE VIEW settings AS
WITH latest AS (SELECT name, new_value, max(change_id) FROM setting_changes GROUP BY name)
SELECT CAST('learner' AS TEXT) AS name, learner AS value FROM run
UNION ALL SELECT CAST('seed' AS TEXT), seed FROM run
UNION ALL SELECT CAST('env' AS TEXT), environment FROM run
    WHERE 'env' NOT IN (SELECT name FROM latest)
UNION ALL SELECT CAST('env_kwargs' AS TEXT), environment_kwargs FROM run
    WHERE 'env_kwargs' NOT IN (SELECT name FROM latest)
UNION ALL SELECT name, json_extract(value, '$') FROM setting
    WHERE name NOT IN (SELECT name FROM latest)
UNION ALL SELECT name, iif(name = 'env_kwargs', new_value, json_extract(new_value, '$')) FROM latest;
