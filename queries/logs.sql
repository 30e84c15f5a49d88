-- name: find_sequence
-- A step that does not end its episode, if the run has one.
SELECT tick FROM step WHERE ending = :open LIMIT 1;

-- name: list_columns
-- How each column of the last log was read.
SELECT name AS "column", role, use, type, distinct_values, missing
FROM log_columns
WHERE source_id = (SELECT max(source_id) FROM logs)
ORDER BY position;

-- name: list_contrasts
-- Each rule's action against its rivals: the rules that move the most reward first, TRUE last.
SELECT
    feature_id, rule, action_name AS action, against_name AS against, units, difference, ci95_low,
    ci95_high, held_out_units, held_out_difference
FROM contrasts
ORDER BY
    rule = 'TRUE', max(abs(difference) * units) OVER (PARTITION BY feature_id) DESC, feature_id,
    difference, against_name;

-- name: read_cautions
-- The live prohibitions that stand for a lack of support, rather than for a user's wish.
SELECT feature_id FROM caution JOIN prohibitions USING (feature_id);

-- name: read_empty_attributes
-- The columns that every log so far has left empty.
SELECT name FROM attribute JOIN attribute_reading USING (attribute_id)
WHERE kind = 'category' AND type = 'mixed' AND path = '' AND NOT remembered
    AND attribute_id NOT IN (SELECT attribute_id FROM attribute_label)
    AND name IN (SELECT name FROM log_column WHERE source_id = 1 AND distinct_values = 0)
    AND NOT EXISTS (
        SELECT 1 FROM state_value WHERE attribute_id = attribute.attribute_id AND value NOTNULL
    );

-- name: read_first_log
-- The log that the run began with, if it began with one.
SELECT source_id FROM log_fit WHERE first_tick = 1;

-- name: read_identifiers
-- The columns that told each log's rows apart.
SELECT identifier_id, source_id, name, kind FROM log_identifier ORDER BY identifier_id;

-- name: read_last_estimate
-- The policy's estimated value after the last log.
SELECT * FROM policy_estimates WHERE source_id = (SELECT max(source_id) FROM logs);

-- name: read_last_key
-- The columns that were last named as the key.
SELECT name FROM log_identifier
WHERE in_key AND source_id = (SELECT max(source_id) FROM log_identifier WHERE in_key)
ORDER BY identifier_id;

-- name: read_last_roles
-- The roles in the last log that was a table.
SELECT role, value FROM log_role WHERE source_id = (SELECT max(source_id) FROM log_role)
UNION ALL SELECT role, value FROM list_role WHERE role NOT GLOB 'mask*';

-- name: read_log_events
-- The logs, late actions and starts of exploring, in order.
SELECT log_event_id, kind, subject FROM log_event ORDER BY log_event_id;

-- name: read_logged_values
-- The values that the fitted rows have, unless the run has learned in an environment since.
SELECT attribute_id, value FROM log_value
WHERE source_id = (
    SELECT source_id FROM logs
    WHERE last_tick = (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon))
)
ORDER BY attribute_id, position;

-- name: read_run_as_log
-- A run's steps as a log for another. An episode that is open or was abandoned ends as truncated.
SELECT
    tick AS row, state_id AS state, action_id AS action, nullif(probability, 0) AS probability,
    reward, next_state_id AS next_state,
    iif(step.ending = 0 AND tick = first_tick + steps - 1, 2, step.ending) AS ending,
    nullif(mask, '') AS mask, nullif(next_mask, '') AS next_mask, source_id
FROM step JOIN episode USING (episode) LEFT JOIN source_row USING (tick)
WHERE (source_id IS NOT NULL OR NOT :logged_only) AND tick <= (SELECT tick FROM horizon)
ORDER BY tick;

-- name: read_source_rows
-- The row number of each step from tick :first to tick :last, whether it is held out, and its
-- adjustment.
SELECT row_number, held_out, unit, expected, chance, level, weight, lot
FROM source_row LEFT JOIN step_adjustment USING (tick)
WHERE tick BETWEEN :first AND :last ORDER BY tick;

-- name: read_sources
-- The logs that the run has taken in, oldest first.
SELECT source_id, name, sha256, content_sha256, steps, min_support, first_tick, last_tick
FROM source JOIN log_fit USING (source_id)
ORDER BY source_id;

-- name: read_standard_errors
-- The learner's standard error of each F value that has one.
SELECT feature_id, action_id, standard_error FROM policy_values WHERE standard_error IS NOT NULL;

-- name: read_step_digests
-- The hash of each step's value in one of a log's identifiers.
SELECT tick, digest
FROM log_identifier JOIN log_fit USING (source_id) CROSS JOIN step_identifier USING (identifier_id)
WHERE identifier_id = :identifier_id AND tick BETWEEN first_tick AND last_tick
ORDER BY tick;

-- name: read_step_numbers
-- The steps from tick :first to tick :last. A step from an environment has the source 0.
SELECT
    episode, state_id AS state, action_id AS action, probability, reward,
    next_state_id AS next_state, ending, coalesce(source_id, 0) AS source_id,
    coalesce(held_out, 0) AS held_out, mask, next_mask, coalesce(unit, episode) AS unit, expected,
    chance, level, weight, tick <= (SELECT coalesce(max(since_tick), 0) FROM changes) AS outdated
FROM step LEFT JOIN source_row USING (tick) LEFT JOIN step_adjustment USING (tick)
WHERE tick BETWEEN :first AND min(:last, (SELECT tick FROM horizon))
ORDER BY tick;

-- name: read_kept_ticks
-- The first and the last step that the run has.
SELECT
    (SELECT min(tick) FROM step) AS first,
    (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon)) AS last;

-- name: find_q_value
-- A state of the Q table, if it has one.
SELECT state_id FROM q_values LIMIT 1;

-- name: find_adjusted_step
-- A step that came with its log's models, if the run has one.
SELECT tick FROM step_adjustment WHERE tick <= (SELECT tick FROM horizon) LIMIT 1;

-- name: read_units
-- The units that have an id, and whether each is held out.
SELECT unit, max(held_out) AS held_out FROM step_adjustment JOIN source_row USING (tick)
WHERE unit IS NOT NULL GROUP BY unit;

-- name: read_uses
-- What the columns of all the logs did besides their roles.
SELECT DISTINCT name, use FROM log_use JOIN logs USING (source_id) ORDER BY name, use;

-- name: read_uses_of_log
-- The same for one log.
SELECT name, use FROM log_use WHERE source_id = :source_id;

-- name: read_text_attributes
-- The attributes whose logged values are text, and so are an environment's labels, not its codes.
SELECT DISTINCT attribute_id FROM log_value WHERE typeof(value) = 'text';

-- name: summarise_last_log
-- The last log's name and size, and how many logs there are.
SELECT source, rows, held_out_rows, source_id FROM logs ORDER BY source_id DESC LIMIT 1;

-- name: find_last_revision
-- The revisions after this one hold the names that actions had until now.
SELECT coalesce(max(revision_id), 0) AS revision_id FROM seal_revision;

-- name: write_action_value
-- Give an action of a log the value and the name that an environment has for it.
UPDATE action SET value = :value, name = :name, vector = :vector WHERE action_id = :action_id;

-- name: write_attribute_source
-- Say where in an environment's observation an attribute of a log is found.
UPDATE attribute SET path = :path, decoder = :decoder WHERE attribute_id = :attribute_id;

-- name: write_environment
-- Name the environment in which a run that began as a log goes on.
UPDATE run SET environment = :name, environment_kwargs = :kwargs WHERE environment IS NULL;

-- name: write_log_event
-- Note something that was done between two steps, with its place among the user's steering.
INSERT INTO log_event (tick, finished_episodes, last_steering_id, kind, subject)
VALUES (
    :tick, :finished_episodes, (SELECT coalesce(max(steering_id), 0) FROM steering), :kind, :subject
);

-- name: write_number_attribute
-- A column that was empty until now has turned out to hold numbers.
UPDATE attribute SET kind = 'number' WHERE name = :name;
