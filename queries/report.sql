-- name: count_live_features
-- In at most :points blocks of episodes: the features published and removed, and how many lived.
WITH changes AS MATERIALIZED (SELECT * FROM feature_changes)
SELECT
    max(episode) AS episode, sum(change > 0) AS born, sum(change < 0) AS removed,
    sum(sum(change)) OVER (ORDER BY max(episode)) AS live
FROM changes
GROUP BY episode / ((SELECT max(episode) FROM changes) / :points + 1)
ORDER BY 1;

-- name: list_contests
-- The latest :most contests in which a draft played, the latest first.
SELECT
    CAST(tick AS INTEGER) AS at_step, CAST(policy_tick AS INTEGER) AS draft_of_step, way, measure,
    score, CAST(holder_tick AS INTEGER) AS against_draft_of_step, holder_score AS its_score,
    iif(promoted, 'published', 'not published') || ': ' || reason AS outcome
FROM contests WHERE legs IS NOT NULL ORDER BY contest_id DESC LIMIT :most;

-- name: list_facts
-- The run's settings, the learner's scalars, the logs that were read, and the software that wrote
-- the file, each version with the first step that it took.
SELECT 'Settings' AS topic, name, value FROM settings
UNION ALL SELECT 'Parameters', name, value FROM parameters
UNION ALL SELECT 'Sources', source, 'SHA-256 ' || sha256 FROM logs
UNION ALL SELECT * FROM (
    SELECT 'Versions', 'from step ' || (min(tick) + 1), detail FROM run_event
    WHERE kind = 'started' AND tick < (SELECT tick FROM horizon) + 0.5
    GROUP BY detail ORDER BY min(tick)
);

-- name: list_lifetimes
-- The lives of at most :most features, in order of birth. The live and the long-lived are kept.
SELECT feature_id, rule, born_episode, removed_episode, removal_reason, live
FROM (
    SELECT * FROM feature_lives WHERE role = 'value' AND arity > 0
    ORDER BY live DESC, removed_tick - born_tick DESC, feature_id LIMIT :most
)
ORDER BY born_tick, feature_id;

-- name: list_logs
-- The logs of decisions that the run was fitted to.
SELECT source, rows FROM logs ORDER BY source_id;

-- name: list_prohibitions
-- The prohibitions in force.
SELECT rule, action_name, born_episode FROM prohibitions ORDER BY feature_id;

-- name: read_birth_counts
-- The counts from which each live feature's gain ratio was computed.
SELECT life.feature_id, class, matched, total
FROM feature_lives AS life JOIN event_class_counts ON event_id = birth_event_id
WHERE live ORDER BY life.feature_id, class;

-- name: read_birth_rivals
-- The candidates that each live feature was chosen over, by the measure that chose.
SELECT
    life.feature_id, rival.rule, rival.score,
    iif(rival.score IS NULL, rival.gain_ratio, NULL) AS gain_ratio
FROM feature_lives AS life JOIN event_rivals AS rival ON event_id = birth_event_id
WHERE live ORDER BY life.feature_id, rival.score DESC, rank;

-- name: read_curve
-- The return in at most :points blocks of episodes: its mean, and its standard deviation.
WITH size AS (SELECT (max(episode) + :points - 1) / :points AS episodes FROM episodes)
SELECT
    min(episode) AS first, max(episode) AS last, avg(total_reward) AS mean,
    sqrt(max(0, avg(total_reward * total_reward) - pow(avg(total_reward), 2))) AS deviation
FROM episodes
GROUP BY (episode - 1) / (SELECT episodes FROM size)
ORDER BY 1;

-- name: read_published
-- The published draft, if the run has had a contest.
SELECT CAST(contests.policy_tick AS INTEGER) AS draft, way, CAST(tick AS INTEGER) AS since, reason
FROM published_policy JOIN contests USING (contest_id);

-- name: read_reward_curve
-- The reward a step in at most :points blocks of the run's :steps. It has no band.
SELECT
    min(last_tick - steps) + 1 AS first, max(last_tick) AS last, sum(reward) / sum(steps) AS mean,
    0 AS deviation
FROM reward_spans
GROUP BY (last_tick - 1) / ((:steps + :points - 1) / :points)
ORDER BY 1;

-- name: read_values
-- Each live feature's values with their evidence, the best action first.
SELECT feature_id, action_name, value, standard_error, support
FROM policy_values ORDER BY feature_id, value DESC, action_id;
