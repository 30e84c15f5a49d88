-- name: count_live_features
-- In at most :points blocks of episodes: the features born and removed, and how many then lived.
WITH lives AS MATERIALIZED (SELECT * FROM feature_lives WHERE role = 'value' AND arity > 0),
changes AS (
    SELECT born_episode AS episode, 1 AS born, 0 AS removed FROM lives
    UNION ALL SELECT removed_episode, 0, 1 FROM lives WHERE NOT live
)
SELECT
    max(episode) AS episode, sum(born) AS born, sum(removed) AS removed,
    sum(sum(born - removed)) OVER (ORDER BY max(episode)) AS live
FROM changes
GROUP BY episode / ((SELECT max(episode) FROM changes) / :points + 1)
ORDER BY 1;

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
-- The candidates that each live feature was chosen over.
SELECT life.feature_id, rival.rule, rival.gain_ratio
FROM feature_lives AS life JOIN event_rivals AS rival ON event_id = birth_event_id
WHERE live ORDER BY life.feature_id, rank;

-- name: read_curve
-- The return in at most :points blocks of episodes: its mean, and its standard deviation.
WITH size AS (SELECT (max(episode) + :points - 1) / :points AS episodes FROM episodes)
SELECT
    min(episode) AS first_episode, max(episode) AS episode, avg(total_reward) AS mean_return,
    sqrt(max(0, avg(total_reward * total_reward) - pow(avg(total_reward), 2))) AS deviation
FROM episodes
GROUP BY (episode - 1) / (SELECT episodes FROM size)
ORDER BY 1;

-- name: read_values
-- Each live feature's values with their evidence, the best action first.
SELECT feature_id, action_name, value, standard_error, support
FROM policy_values ORDER BY feature_id, value DESC, action_id;
