-- name: count_decisions
-- How many live decisions were made, on which days in UTC, and how many were learned from.
SELECT
    count(*) AS decisions, date(min(time), 'unixepoch') AS first_date,
    date(max(time), 'unixepoch') AS last_date,
    (SELECT count(*) FROM decision_step WHERE tick <= (SELECT tick FROM horizon)) AS learned
FROM decision WHERE tick + 0.5 <= (SELECT tick FROM horizon);

-- name: count_live_features
-- In at most :points blocks of episodes: the features published and removed, and how many lived.
WITH changes AS MATERIALIZED (SELECT * FROM feature_changes)
SELECT
    max(episode) AS episode, sum(change > 0) AS born, sum(change < 0) AS removed,
    sum(sum(change)) OVER (ORDER BY max(episode)) AS live
FROM changes
GROUP BY episode / ((SELECT max(episode) FROM changes) / :points + 1)
ORDER BY 1;

-- name: list_changes
-- The latest :most changes in the world, the latest first. Those noticed together share a number.
-- In a live run, the date is that of the first decision after the change.
SELECT
    dense_rank() OVER (ORDER BY tick) AS number, since_tick, rule, action_name, shift,
    iif(rule = 'TRUE', 'everywhere', rule) AS condition, (
        SELECT episode FROM episode WHERE first_tick <= since_tick ORDER BY episode DESC LIMIT 1
    ) AS since_episode, (
        SELECT strftime('%Y-%m-%d %H:%M UTC', time, 'unixepoch')
        FROM decision_step JOIN decision USING (decision_id) WHERE decision_step.tick = since_tick + 1
    ) AS date
FROM changes ORDER BY number DESC, change_id LIMIT :most;

-- name: list_contests
-- The latest :most contests in which a draft played, the latest first.
SELECT
    CAST(tick AS INTEGER) AS at_step, CAST(policy_tick AS INTEGER) AS draft_of_step, kind, way,
    measure, score, CAST(holder_tick AS INTEGER) AS against_draft_of_step, holder_score AS its_score,
    iif(promoted, 'published', 'not published') || ': ' || reason AS outcome
FROM contests WHERE legs IS NOT NULL ORDER BY contest_id DESC LIMIT :most;

-- name: list_contrasts
-- Each rule's action against the others, the nearest rival first.
SELECT * FROM contrasts WHERE difference IS NOT NULL ORDER BY feature_id, difference, against_name;

-- name: list_effects
-- What the last fit found for each feature and action.
SELECT * FROM evidence WHERE rows > 0 ORDER BY feature_id, effect DESC, action_name;

-- name: list_facts
-- The run's settings, the learner's scalars, the logs that were read, and the software that wrote
-- the file, each version with the first step that it took. A starting policy is shown by itself.
SELECT 'Settings' AS topic, name, value FROM settings WHERE name != 'start'
UNION ALL SELECT 'Parameters', name, value FROM parameters
UNION ALL SELECT 'Sources', source, 'SHA-256 ' || sha256 FROM logs
UNION ALL SELECT * FROM (
    SELECT 'Versions', 'from step ' || (min(tick) + 1), detail FROM run_event
    WHERE kind = 'started' AND tick < (SELECT tick FROM horizon) + 0.5
    GROUP BY detail ORDER BY min(tick)
);

-- name: list_log_notes
-- The remarks on how each log was read.
SELECT source, note FROM log_notes ORDER BY source_id, position;

-- name: list_logs
-- The logs of decisions that the run was fitted to, each with the episode in which it ends.
SELECT source_id, source, rows, held_out_rows, last_tick, (
    SELECT episode FROM episode WHERE first_tick <= last_tick ORDER BY episode DESC LIMIT 1
) AS last_episode
FROM logs ORDER BY source_id;

-- name: list_members
-- The features of which each family that has a line consists.
SELECT family, feature_id, rule, action_name FROM family_members WHERE value != 0
ORDER BY family, action_id;

-- name: measure_uncovered
-- The share of the sampled steps in which no feature's rule holds. A prohibition is no feature.
WITH situations AS (
    SELECT steps, total(feature_id IN (SELECT feature_id FROM features)) AS rules
    FROM sampled_choices GROUP BY tick
)
SELECT total(steps * (rules = 0)) / sum(steps) AS share FROM situations;

-- name: read_birth_counts
-- The counts from which the gain ratio of each of the features in the array :ids was computed.
SELECT life.feature_id, class AS name, matched, total
FROM feature_lives AS life JOIN event_class_counts ON event_id = birth_event_id
WHERE life.feature_id IN (SELECT value FROM json_each(:ids)) ORDER BY life.feature_id, class;

-- name: read_birth_rivals
-- The candidates that each of the features in :ids was chosen over, by the measure that chose.
SELECT
    life.feature_id, rival.rule, rival.score,
    iif(rival.score IS NULL, rival.gain_ratio, NULL) AS gain_ratio
FROM feature_lives AS life JOIN event_rivals AS rival ON event_id = birth_event_id
WHERE life.feature_id IN (SELECT value FROM json_each(:ids))
ORDER BY life.feature_id, rival.score DESC, rank;

-- name: read_curve
-- The mean return and its standard deviation in at most :points blocks of the :count episodes that
-- follow episode :after. The remainder is spread over the blocks, so that the last is not a stub.
SELECT
    min(episode) AS first, max(episode) AS last, avg(total_reward) AS mean,
    sqrt(max(0, avg(total_reward * total_reward) - pow(avg(total_reward), 2))) AS deviation
FROM episodes WHERE episode > :after
GROUP BY (:after + :count - episode) * (:count / ((:count + :points - 1) / :points)) / :count
ORDER BY 1;

-- name: read_estimate
-- The policy's estimated value after the last log, or a rule list's own, which has no source_id.
SELECT * FROM policy_estimates WHERE source_id IS (SELECT max(source_id) FROM logs);

-- name: read_first_play
-- What the episodes earned that began before the first round, at step :last. Unless the run began
-- with a policy or a log, they are its nearest measure of chance.
SELECT
    count(*) AS episodes, avg(total_reward) AS mean_return, sum(total_reward) / sum(steps) AS per_step
FROM episodes WHERE episode <= :last AND last_tick - steps < :last;

-- name: read_last_steering
-- The user's last command, if there was one.
SELECT verb, rule, CAST(tick AS INTEGER) AS step FROM steering_events ORDER BY steering_id DESC LIMIT 1;

-- name: read_published
-- The published draft, if the run has had a contest.
SELECT CAST(contests.policy_tick AS INTEGER) AS draft, CAST(tick AS INTEGER) AS since, reason
FROM published_policy JOIN contests USING (contest_id);

-- name: read_reward_curve
-- The reward a step in such blocks of the :count steps that follow step :after. It has no band.
SELECT
    min(last_tick - steps) + 1 AS first, max(last_tick) AS last, sum(reward) / sum(steps) AS mean,
    0 AS deviation
FROM reward_spans WHERE last_tick > :after
GROUP BY (:after + :count - last_tick) * (:count / ((:count + :points - 1) / :points)) / :count
ORDER BY 1;
