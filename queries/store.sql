-- name: configure_writer
-- Survive a killed process, enforce references, and keep the write-ahead log small.
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
PRAGMA cache_size = -16000;
PRAGMA wal_autocheckpoint = 8000;
PRAGMA journal_size_limit = 64000000;

-- name: drop_old_steps
-- Drop the steps before :tick. The watermark moves first, as the triggers allow a deletion only
-- below it.
UPDATE run SET first_kept_tick = :tick;
DELETE FROM step_adjustment WHERE tick < :tick;
DELETE FROM source_row WHERE tick < :tick;
DELETE FROM step WHERE tick < :tick;

-- name: find_episode_start
-- The first tick of the episode that holds step :tick.
SELECT first_tick FROM step JOIN episode USING (episode) WHERE tick = :tick;

-- name: find_state
-- The id of the state with a digest, and whether retention has left it its values.
SELECT state_id, EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
FROM state WHERE digest = ?;

-- name: read_actions
-- The actions in policy order.
SELECT value, name, vector, (SELECT dtype FROM action_type) AS dtype
FROM actions JOIN action USING (action_id) ORDER BY action_id;

-- name: read_banned
-- The rules that may not be adopted.
SELECT feature_id FROM feature_lives WHERE live AND role = 'ban';

-- name: read_format
-- Whose file this is, its format, and whether it holds anything.
SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
FROM pragma_application_id, pragma_user_version;

-- name: read_last_state
-- The last state id given out.
SELECT coalesce(max(state_id), 0) AS state_id FROM state;

-- name: read_position
-- Where the run stands: its last episode, open or not, and the last ids given out.
SELECT
    coalesce(episode, 0) AS episode, coalesce(first_tick, 1) AS first_tick,
    coalesce(steps, 0) AS steps, coalesce(total_reward, 0.0) AS total_reward,
    coalesce(ending, 1) AS ending,
    (SELECT coalesce(max(feature_id), 0) FROM feature) AS feature_id,
    (SELECT coalesce(max(event_id), 0) FROM feature_event) AS event_id
FROM run LEFT JOIN episode ON episode = (SELECT max(episode) FROM episode);

-- name: read_retention
-- The retention limit, and the first step that is still in the log.
SELECT keep_steps, first_kept_tick FROM run;

-- name: read_run
-- What the run is: its learner, seed, environment and policy form.
SELECT learner, seed, environment, environment_kwargs, combine, table_tier FROM run;

-- name: read_settings
-- The learner's settings, each as JSON.
SELECT name, value FROM setting;

-- name: read_setting_changes
-- The changes of settings up to the horizon, oldest first, each as JSON.
SELECT name, new_value FROM setting_change WHERE tick <= (SELECT tick FROM horizon) ORDER BY change_id;

-- name: read_states
-- The values of the states whose distinct ids are in the JSON array :state_ids, in that order.
SELECT state_value.value
FROM json_each(:state_ids) AS wanted CROSS JOIN state_value ON state_id = wanted.value
ORDER BY wanted.rowid, attribute_id;

-- name: read_steps
-- The logged steps from tick :first to tick :last.
SELECT
    tick, episode, tick - first_tick + 1 AS step, state_id, action_id, probability, reward,
    next_state_id, step.ending, chooser, nullif(mask, '') AS mask, nullif(next_mask, '') AS next_mask
FROM step JOIN episode USING (episode)
WHERE tick BETWEEN :first AND :last ORDER BY tick;

-- name: write_backup
-- Write one snapshot of the run to the new file :path, without its free pages.
VACUUM INTO :path;

-- name: write_episode
-- Record an episode, or bring the open one up to date.
INSERT INTO episode VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE
SET steps = excluded.steps, total_reward = excluded.total_reward, ending = excluded.ending;

-- name: write_retention
-- Set the retention limit.
UPDATE run SET keep_steps = :steps;

-- name: write_run_event
-- Note a start, a stop or another event that teaches nothing.
INSERT INTO run_event (tick, kind, detail) VALUES (:tick, :kind, :detail);

-- name: write_stretch
-- Note the learner's version and its arithmetic, unless they are those of the last stretch. A
-- new stretch gives one row, which says whether the log is whole.
INSERT INTO stretch (tick, version, arithmetic)
SELECT :tick, :version, :arithmetic
WHERE NOT EXISTS (
    SELECT 1 FROM stretch
    WHERE stretch_id = (SELECT max(stretch_id) FROM stretch)
        AND version = :version AND arithmetic = :arithmetic
)
RETURNING (SELECT first_kept_tick = 1 FROM run) AS has_whole_log;

-- name: select_used_states
-- Write the query for the states to which something refers. It covers every column whose name ends
-- in state_id, and so a learner's own tables too.
SELECT group_concat(
    printf(
        'SELECT "%w" AS state_id FROM main."%w" WHERE "%w" NOTNULL',
        field.name, owner.name, field.name
    ),
    ' UNION ALL '
) AS query
FROM main.sqlite_schema AS owner, pragma_table_info(owner.name, 'main') AS field
WHERE owner.type = 'table' AND owner.name NOT IN ('state', 'state_value')
    AND field.name GLOB '*state_id';

-- name: list_stand_ins
-- The statements that drop a reader's TEMP tables and views, but for `horizon`.
SELECT printf('DROP %s temp."%w"', type, name) AS removal
FROM temp.sqlite_schema WHERE type IN ('table', 'view') AND name != 'horizon';

-- name: list_definitions
-- The tables, views, triggers and indexes, without those that SQLite makes for itself.
SELECT name, type, sql FROM main.sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid;

-- name: find_log_around
-- The fitted log that has steps both up to the tick :tick and after it.
SELECT
    name, first_tick, last_tick,
    (SELECT episode FROM episode WHERE first_tick = log_fit.first_tick) AS first_episode,
    (SELECT max(episode) FROM episode WHERE first_tick <= last_tick) AS last_episode
FROM log_fit JOIN source USING (source_id)
WHERE first_tick <= :tick AND :tick < last_tick;

-- name: read_cut_episode
-- The rewards of the last episode's steps, if at the tick :tick it had not yet ended.
SELECT episode, reward FROM step
WHERE tick >= (
    SELECT iif(first_tick + steps - 1 + 0.5 * (ending = 3) > :tick, first_tick, NULL)
    FROM episode ORDER BY episode DESC LIMIT 1
)
ORDER BY tick;

-- name: reopen_episode
-- Make an episode open again, with so many steps.
UPDATE episode SET steps = :steps, total_reward = :total_reward, ending = 0
WHERE episode = :episode;

-- name: copy_views
-- The statements that make a TEMP copy of each view that has none. A copy reads TEMP views first.
SELECT 'CREATE TEMP' || substr(sql, length('CREATE') + 1) AS statement
FROM main.sqlite_schema
WHERE type = 'view' AND name NOT IN (SELECT name FROM temp.sqlite_schema)
ORDER BY rowid;
