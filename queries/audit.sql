-- name: check_file
-- Damage to the file itself. Like every check, it gives rows of (tick, table, row, problem).
SELECT NULL, 'the file', 'PRAGMA integrity_check', integrity_check
FROM pragma_integrity_check WHERE integrity_check != 'ok' LIMIT 1;

-- name: check_gain_ratios
-- The first of the events in `class_counts` whose gain ratio is not that of its counts.
SELECT
    tick, 'feature_event', 'event_id = ' || event_id,
    'gain_ratio is ' || quote(event.gain_ratio) || ', and its class counts give ' || fresh.gain_ratio
FROM gain_ratios AS fresh CROSS JOIN feature_event AS event ON event_id = candidate_id
WHERE (abs(event.gain_ratio - fresh.gain_ratio) <= 2e-9) IS NOT TRUE
ORDER BY event_id LIMIT 1;

-- name: check_run
-- What says how the file is to be read must fit its rows, and no value may come from a time that
-- never was. The forms are those of each learner's first version, whose files may have no seal.
SELECT NULL, 'run', 'run_id = 1', 'combine or table_tier is not that of the learner ' || quote(learner)
FROM run
WHERE learner != 'simplified' AND (SELECT max(version) FROM stretch) = 1
    AND combine || table_tier != iif(learner = 'fitted', 'sum1', 'max2')
UNION ALL
SELECT NULL, 'run', 'run_id = 1', 'a rule list has no steps, and this file has some'
FROM run WHERE learner = 'simplified' AND EXISTS (SELECT 1 FROM episode)
UNION ALL
SELECT NULL, 'run', 'run_id = 1', 'first_kept_tick is not where a retention limit left the log'
FROM run
WHERE first_kept_tick != 1 AND NOT (
    first_kept_tick IS (SELECT min(tick) FROM step)
    AND first_kept_tick IN (SELECT first_tick FROM episode)
    AND EXISTS (SELECT 1 FROM run_event WHERE kind = 'retention')
)
UNION ALL
SELECT * FROM (
    SELECT tick, 'f_value', 'tick = ' || quote(tick), 'the run never stood at that tick' FROM f_value
    WHERE tick * 2 != CAST(tick * 2 AS INTEGER) OR tick + 0.5 > coalesce(
        (SELECT first_tick + steps FROM episode ORDER BY episode DESC LIMIT 1), 1
    )
    LIMIT 1
);

-- name: compare_facts
-- Each side's progress, and the settings and parameters in which the sides differ.
WITH names AS (
    SELECT name, min(rowid) AS position
    FROM (SELECT rowid, name FROM facts_before UNION ALL SELECT rowid, name FROM facts_after)
    GROUP BY name
)
SELECT name, old.value AS before, new.value AS after
FROM names LEFT JOIN facts_before AS old USING (name) LEFT JOIN facts_after AS new USING (name)
WHERE old.value IS NOT new.value OR name NOT LIKE '% %'
ORDER BY position, name;

-- name: compare_features
-- The rules that one side has and the other lacks.
WITH added AS (SELECT role, rule FROM rules_after EXCEPT SELECT role, rule FROM rules_before),
removed AS (SELECT role, rule FROM rules_before EXCEPT SELECT role, rule FROM rules_after)
SELECT DISTINCT 'added' AS change, feature_id, iif(role = 'value', 'feature', role) AS role, rule
FROM added JOIN rules_after USING (role, rule)
UNION ALL
SELECT DISTINCT 'removed', feature_id, iif(role = 'value', 'feature', role), rule
FROM removed JOIN rules_before USING (role, rule)
ORDER BY change, feature_id;

-- name: compare_values
-- The values that differ among the features that both sides have.
SELECT rule, action_name, old.value AS before, new.value AS after, new.value - old.value AS change
FROM rules_before AS old JOIN rules_after AS new USING (role, rule, action_name)
WHERE old.value != new.value
ORDER BY abs(change) DESC, new.feature_id, action_name;

-- name: count_recent_states
-- The states of the last :window steps, and how often each occurred.
SELECT state_id, count(*)
FROM (
    SELECT state_id FROM step WHERE tick <= (SELECT tick FROM horizon)
    ORDER BY tick DESC LIMIT :window
)
GROUP BY state_id;

-- name: create_sides
-- The two sides of a comparison, which may come from two files.
CREATE TEMP TABLE IF NOT EXISTS facts_before (name TEXT, value);
CREATE TEMP TABLE IF NOT EXISTS facts_after (name TEXT, value);
CREATE TEMP TABLE IF NOT EXISTS rules_before (feature_id, role, rule, action_name, value);
CREATE TEMP TABLE IF NOT EXISTS rules_after (feature_id, role, rule, action_name, value);
DELETE FROM temp.facts_before;
DELETE FROM temp.facts_after;
DELETE FROM temp.rules_before;
DELETE FROM temp.rules_after;

-- name: describe_missing_step
-- Why a step cannot be found: the last episode, the length of the one asked for, and whether the
-- step lies below the retention watermark.
WITH begun AS NOT MATERIALIZED (
    SELECT episode, first_tick, CAST(min(steps, horizon.tick - first_tick + 1) AS INTEGER) AS steps
    FROM episode, horizon WHERE first_tick <= horizon.tick
)
SELECT
    coalesce((SELECT episode FROM begun ORDER BY episode DESC LIMIT 1), 0) AS episodes,
    coalesce((SELECT steps FROM begun WHERE episode = :episode), 0) AS steps,
    (SELECT first_tick + :step - 1 FROM begun WHERE episode = :episode) < first_kept_tick AS dropped
FROM run;

-- name: explain_prohibitions
-- The prohibitions whose ids are in the JSON array :ids, each with the reason given for it.
SELECT feature_id, prohibitions.rule, prohibitions.action_name AS forbids, born_episode, reason
FROM prohibitions JOIN feature_events USING (feature_id)
WHERE feature_id IN (SELECT value FROM json_each(:ids)) AND kind = 'forbidden'
ORDER BY feature_id;

-- name: explain_rows
-- The matching rows, each with the evidence on which it was adopted. :rows is as in
-- explain_contributions.
SELECT
    matching.key + 1 AS row, feature_id, origin, born_episode, gain_ratio,
    (
        SELECT group_concat(class || ': ' || matched || '/' || total, ', ')
        FROM event_class_count WHERE event_id = birth_event_id
    ) AS matched_by_class
FROM json_each(:rows) AS matching LEFT JOIN feature_lives ON feature_id = matching.value
ORDER BY matching.key;

-- name: explain_turn
-- The turn in which a step falls, with a trial policy's rule and actions.
SELECT * FROM turns WHERE tick < :tick ORDER BY tick DESC LIMIT 1;

-- name: find_family
-- A member of the family with the text :rule, and whether the published policy has the family.
-- A feature comes before a rule that was only in drafts.
SELECT feature_id, EXISTS (SELECT 1 FROM family_members WHERE family = :rule) AS live
FROM (
    SELECT feature_id, action_id, tick, 1 AS is_feature FROM family_value
    WHERE family = :rule AND tick <= (SELECT tick FROM horizon)
    UNION ALL
    SELECT feature_id, action_id, draft_id, 0
    FROM draft_entries JOIN draft_member USING (draft_id, position) WHERE rule = :rule
)
ORDER BY
    feature_id IN (SELECT feature_id FROM family_members WHERE family = :rule) DESC,
    is_feature DESC, tick DESC, action_id
LIMIT 1;

-- name: find_feature
-- The feature with the text :rule. A live one comes before a removed one, then come prohibitions and
-- bans, and last a rule that was only in drafts.
SELECT feature_id
FROM feature LEFT JOIN feature_lives AS life USING (feature_id)
WHERE feature.rule = :rule AND (live NOTNULL OR feature.tier < 0 AND (
    feature_id IN (SELECT feature_id FROM drafts JOIN draft_member USING (draft_id))
    OR EXISTS (
        SELECT 1 FROM feature_event WHERE feature_id = feature.feature_id AND kind = 'drafted'
            AND tick <= (SELECT tick FROM horizon)
    )
))
ORDER BY live NOTNULL DESC, feature.role = 'value' DESC, live DESC, feature_id DESC LIMIT 1;

-- name: find_published_copy
-- Publishing a draft's rule makes a feature with another id. This is the latest such feature.
SELECT life.feature_id
FROM feature AS drafted JOIN feature_lives AS life USING (rule, role)
WHERE drafted.feature_id = :feature_id AND drafted.tier < 0
ORDER BY live DESC, life.feature_id DESC LIMIT 1;

-- name: find_horizon_in_episodes
-- The tick at which :count episodes were complete, and how many are complete in all.
-- An abandoned episode is closed between two steps.
SELECT
    coalesce((SELECT last_tick + 0.5 * (ending = 'abandoned') FROM episodes WHERE episode = :count), 0)
        AS tick,
    coalesce((SELECT episode FROM episodes ORDER BY episode DESC LIMIT 1), 0) AS reached;

-- name: find_horizon_in_steps
-- The tick at which :count steps had been taken, and how many have been taken in all.
SELECT :count AS tick, CAST(min((SELECT tick FROM horizon), coalesce((
    SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1
), 0)) AS INTEGER) AS reached;

-- name: find_first_visit
-- The first step that began or ended in a state.
SELECT min(tick) AS tick FROM step WHERE :state_id IN (state_id, next_state_id);

-- name: find_place
-- The episode and the step that a tick belongs to.
SELECT episode, CAST(:tick AS INTEGER) - first_tick + 1 AS step FROM episode
WHERE first_tick <= :tick AND :tick < first_tick + steps LIMIT 1;

-- name: list_earlier_action_names
-- The actions' names as they were before the first renaming that follows the event :after.
SELECT action_id, coalesce((
    SELECT json_extract(old, '$[2]') FROM seal_revision
    WHERE table_name = 'action' AND json_extract(old, '$[0]') = action_id AND revision_id > (
        SELECT min(subject) FROM log_event WHERE kind = 'exploring' AND log_event_id > :after
    )
    ORDER BY revision_id LIMIT 1
), name) AS name
FROM action;

-- name: write_action_name
-- In the scratch file of a replay.
UPDATE action SET name = :name WHERE action_id = :action_id;

-- name: find_replayable_end
-- How far a replay can go if the steps are sound up to the tick :last. A log is fitted whole.
SELECT coalesce(min(first_tick) - 1, :last) AS last
FROM log_fit WHERE first_tick <= :last AND :last < last_tick;

-- name: find_step
-- What one logged step saw, did and earned.
SELECT tick, state_id, action_id, nullif(mask, '') AS mask, chooser, reward
FROM step
WHERE tick = (SELECT first_tick + :step - 1 FROM episode WHERE episode = :episode)
    AND episode = :episode AND tick <= (SELECT tick FROM horizon);

-- name: list_rule_texts
-- The text that users read for each live feature, prohibition and ban.
SELECT feature_id, born_tick, rule FROM feature_lives WHERE live ORDER BY feature_id;

-- name: list_state_digests
-- The states that have values.
SELECT state_id, digest FROM state
WHERE EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id) ORDER BY state_id;

-- name: list_state_values
-- The values of all states, given the number of attributes.
SELECT value FROM state CROSS JOIN state_value USING (state_id)
WHERE attribute_id >= 0 AND attribute_id < ? ORDER BY state.state_id, attribute_id;

-- name: list_stretches
-- The spans that one version of the learner wrote, wholly with the libraries :arithmetic or wholly
-- without: the steps that follow `after`, up to `last`. Format 1 may not say which libraries.
WITH labelled AS (
    SELECT *, version || ' ' || quote(arithmetic = :arithmetic) AS label FROM stretch
),
beginnings AS (
    SELECT *, nullif(arithmetic, :arithmetic) AS other_arithmetic
    FROM (SELECT *, lag(label) OVER (ORDER BY stretch_id) AS before FROM labelled)
    WHERE label IS NOT before
)
SELECT
    version, other_arithmetic, arithmetic IS NULL AS is_unrecorded, before IS NULL AS is_first,
    tick AS after, lead(tick) OVER in_order AS last, lead(version) OVER in_order AS next_version,
    lead(other_arithmetic) OVER in_order AS next_other_arithmetic
FROM beginnings WINDOW in_order AS (ORDER BY stretch_id) ORDER BY stretch_id;

-- name: load_counts
-- Put the class counts of the :most events that follow :after where `gain_ratios` reads them, and
-- give the id of the last.
DELETE FROM temp.class_counts;

INSERT INTO temp.class_counts
SELECT event_id, class, matched, total FROM event_class_count
WHERE event_id IN (
    SELECT DISTINCT event_id FROM event_class_count WHERE event_id > :after
    ORDER BY event_id LIMIT :most
);

SELECT max(candidate_id) AS last FROM temp.class_counts;

-- name: measure_log
-- The first and the last tick that the log should hold, and how many events have class counts.
SELECT
    learner, first_kept_tick AS first,
    coalesce((SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1), 0) AS last,
    (SELECT count(DISTINCT event_id) FROM event_class_count) AS events
FROM run;

-- name: measure_states
-- How many attributes, states and values there are, and whether retention has dropped any.
SELECT
    (SELECT count(*) FROM attribute) AS attributes, (SELECT count(*) FROM state) AS states,
    (SELECT count(*) FROM state_value) AS cells, first_kept_tick > 1 AS has_dropped
FROM run;

-- name: read_birth_counts
-- The counts from which a feature's gain ratio was computed at its birth, the event :event_id.
SELECT class, matched, total FROM event_class_count WHERE event_id = :event_id ORDER BY class;

-- name: read_events
-- A feature's events, and those of its rule in drafts. Of a kind that repeats, as feedback does, the
-- first and the last three. :drafted is as in read_life.
WITH subjects AS (
    SELECT :feature_id
    UNION SELECT drafted.feature_id FROM feature JOIN feature AS drafted USING (rule, role)
    WHERE feature.feature_id = :feature_id AND drafted.tier < 0
),
numbered AS (
    SELECT
        event_id, row_number() OVER (PARTITION BY kind ORDER BY event_id) AS number,
        count(*) OVER (PARTITION BY kind) AS out_of
    FROM feature_event
    WHERE feature_id IN subjects AND kind != 'supporting' AND tick <= (SELECT tick FROM horizon)
)
SELECT
    event_id, episode, step,
    iif(kind = 'adopted' AND feature_id IN (SELECT value FROM json_each(:drafted)), 'drafted', kind)
        AS kind,
    number, out_of, action_name, gain_ratio, score, reason
FROM numbered JOIN feature_event USING (event_id) LEFT JOIN actions USING (action_id)
WHERE number <= 3 OR number > out_of - 3
ORDER BY event_id;

-- name: read_facts
-- One side's settings and parameters. Most of those of `fitted` only keep its schedule.
SELECT 'setting ' || name, value FROM settings
UNION ALL SELECT 'parameter ' || name, value FROM parameters, run
WHERE learner != 'fitted' OR name IN ('temperature', 'epsilon');

-- name: read_life
-- A feature's birth, which is the event :event_id, and its removal. One that was only in drafts has
-- the origin `drafted`. The JSON array :drafted has the ids of those that format 2 wrote as features.
SELECT
    feature_id, feature.role, feature.rule, actions.action_name AS forbids,
    iif(origin ISNULL OR feature_id IN (SELECT value FROM json_each(:drafted)), 'drafted', origin)
        AS origin,
    birth.episode AS born_episode, birth.step AS born_step, birth.parent_id, birth.gain_ratio,
    birth.score, coalesce(live, 0) AS live, coalesce(pinned, 0) AS pinned, removed_episode,
    removal_reason
FROM feature_event AS birth
JOIN feature USING (feature_id)
LEFT JOIN feature_lives USING (feature_id)
LEFT JOIN actions ON actions.action_id = feature.forbidden_action_id
WHERE event_id = :event_id;

-- name: read_lines
-- A live feature's lines in the published policy, its family's among them. A model has no lines: the
-- view `rules` then has its prohibitions, and the lines of a short policy that is not published.
SELECT text FROM rules
WHERE (
    feature_id = :feature_id
    OR family IN (SELECT family FROM family_members WHERE feature_id = :feature_id)
) AND (kind IN ('never', 'caution') OR NOT EXISTS (SELECT 1 FROM published_draft WHERE kind = 'model'))
ORDER BY position;

-- name: read_log_evidence
-- What the last fit of a log found for a live feature, on fitted and on held-out rows.
SELECT
    action_name, rows, effect, ci95_low, ci95_high, held_out_rows, held_out_effect,
    held_out_ci95_low, held_out_ci95_high
FROM evidence WHERE feature_id = :feature_id ORDER BY action;

-- name: read_matched_steps
-- The last :listed of the steps that collect_matched_steps found.
SELECT
    episode, tick - first_tick + 1 AS step, state_id, action_name, reward, source.name AS source,
    row_number AS source_row
FROM (SELECT tick FROM matched_steps ORDER BY tick DESC LIMIT :listed)
CROSS JOIN step USING (tick)
CROSS JOIN episode USING (episode)
CROSS JOIN actions USING (action_id)
LEFT JOIN source_row USING (tick)
LEFT JOIN source USING (source_id)
ORDER BY tick;

-- name: read_prompting_state
-- The state whose step led to a feature's birth, where one did.
SELECT attribute, value FROM feature_event JOIN state_attributes USING (state_id)
WHERE event_id = :event_id;

-- name: read_publication
-- The contest that first published a feature which was found in a draft. It has no scores if the
-- draft did not play. Format 2 made the feature with the draft, and later formats with the contest.
SELECT contests.*
FROM feature_lives AS life JOIN contests ON promoted AND iif(
    draft_id ISNULL, policy_tick >= born_tick, tick >= born_tick AND EXISTS (
        SELECT 1 FROM draft_member JOIN feature USING (feature_id)
        WHERE draft_id = contests.draft_id AND rule = life.rule
    )
)
WHERE feature_id = :feature_id AND (
    draft_id NOTNULL AND tick = born_tick
    OR born_tick > (SELECT min(policy_tick) FROM publications)
    OR born_tick = policy_tick
)
ORDER BY contest_id LIMIT 1;

-- name: read_rivals
-- The runners-up at a feature's birth.
SELECT rank, rule, score, gain_ratio
FROM event_rival LEFT JOIN rival_score USING (event_id, rank)
WHERE event_id = :event_id ORDER BY rank;

-- name: read_rules
-- One side's live features, with a row for each action, and its prohibitions and bans.
SELECT feature_id, role, life.rule, actions.action_name, coalesce(value, 0.0)
FROM feature_lives AS life CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
WHERE live AND role = 'value'
UNION ALL
SELECT feature_id, 'prohibition of ' || action_name, rule, NULL, NULL FROM prohibitions
UNION ALL
SELECT feature_id, role, rule, NULL, NULL FROM feature_lives WHERE live AND role = 'ban';

-- name: read_steering
-- One of the user's commands, as it can be given again.
SELECT verb, iif(verb = 'lift', feature_id, rule), action_name, reason
FROM steering JOIN feature USING (feature_id) LEFT JOIN actions ON action_id = forbidden_action_id
WHERE steering_id = :id;

-- name: read_support
-- What each action earned in the steps that collect_matched_steps found.
SELECT
    action, action_name, count(*) AS steps, avg(reward) AS mean_reward, min(reward) AS least_reward,
    max(reward) AS greatest_reward, sum(ending = 1) AS terminated
FROM matched_steps CROSS JOIN step USING (tick) CROSS JOIN actions USING (action_id)
GROUP BY action_id ORDER BY action_id;

-- name: read_updates
-- The last :listed changes of a feature's published values, each with the step after which it was
-- published. Of the drafts that format 2 wrote between two publications, only the last counts.
WITH spans AS MATERIALIZED (SELECT * FROM publications WHERE tick > 0),
changes AS (
    SELECT coalesce(spans.tick, f_value.tick) AS tick, action_id, value, support, standard_error
    FROM f_value LEFT JOIN spans ON f_value.tick > after_tick AND f_value.tick <= policy_tick
    WHERE feature_id = :feature_id AND f_value.tick <= (SELECT tick FROM policy_horizon) AND (
        policy_tick ISNULL OR NOT EXISTS (
            SELECT 1 FROM f_value AS later
            WHERE feature_id = :feature_id AND action_id = f_value.action_id
                AND later.tick > f_value.tick AND later.tick <= policy_tick
        ) AND NOT EXISTS (
            SELECT 1 FROM feature_event
            WHERE feature_id = :feature_id AND kind = 'removed' AND tick <= policy_tick
        )
    ) AND :feature_id NOT IN (SELECT value FROM json_each(:drafted))
),
latest AS MATERIALIZED (SELECT * FROM changes ORDER BY tick DESC LIMIT :listed)
SELECT
    episode, step.tick - first_tick + 1 AS step, state_id, reward, action_name, value, support,
    standard_error
FROM latest JOIN actions USING (action_id) LEFT JOIN step USING (tick) LEFT JOIN episode USING (episode)
ORDER BY latest.tick, action;
