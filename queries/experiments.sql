-- name: clear_list
-- On a summary: list no run. The intervals are of the listed runs, and go too.
DELETE FROM listed_run;

DELETE FROM interval;

-- name: count_recipes
-- On a summary: how many of its runs the runner made.
SELECT count(recipe) AS recipes FROM run;

-- name: find_goal
-- On a summary: the recipe of :variant, and the goal that its run of :seed has reached, if any.
SELECT
    (SELECT recipe FROM run WHERE variant = :variant LIMIT 1) AS recipe,
    (SELECT goal FROM run WHERE variant = :variant AND seed = :seed) AS goal;

-- name: list_curve_points
-- On a summary: the points of each run's curves, whose means get an interval.
SELECT * FROM run_curves;

-- name: list_final_values
-- On a summary: the values of each run whose means get an interval.
SELECT variant, 'final_return' AS quantity, seed, final_return AS value
FROM runs WHERE final_return IS NOT NULL
UNION ALL
SELECT variant, 'evaluated_return', seed, evaluated_return
FROM runs WHERE evaluated_return IS NOT NULL
UNION ALL
SELECT variant, 'reward_per_step', seed, reward_per_step
FROM runs WHERE reward_per_step IS NOT NULL
UNION ALL
SELECT variant, 'evaluated_per_step', seed, evaluated_per_step
FROM runs WHERE evaluated_per_step IS NOT NULL
ORDER BY 1, 2, 3;

-- name: list_reward_points
-- On a summary: the points of each run's curve of reward a step.
SELECT *, 'steps' AS axis FROM run_reward_curves;

-- name: read_features
-- On a run: its live features in the order of their birth, each with the action whose value is
-- furthest from 0.
WITH ranked AS (
    SELECT
        feature_id, action_name, value,
        row_number() OVER (PARTITION BY feature_id ORDER BY abs(value) DESC, action) AS place
    FROM feature_values
)
SELECT features.feature_id, rule, arity, gain_ratio, born_episode, action_name, value
FROM features LEFT JOIN ranked ON ranked.feature_id = features.feature_id AND place = 1
ORDER BY features.feature_id;

-- name: read_settings
-- On a run: all that tells it from another, but for its seed.
SELECT name, value FROM settings WHERE name NOT IN ('seed', 'env_kwargs')
UNION ALL
SELECT 'env_kwargs.' || argument.key, argument.value
FROM json_each((SELECT value FROM settings WHERE name = 'env_kwargs')) AS argument;

-- name: write_run
-- On a summary: replace a run. Its rows in the other tables go with it.
DELETE FROM run WHERE variant = :variant AND seed = :seed;

INSERT INTO run (
    variant, seed, file, recipe, goal, episodes, steps, final_return, features, table_states
) VALUES (
    :variant, :seed, :file, :recipe, :goal, :episodes, :steps, :final_return, :features,
    :table_states
) RETURNING run_id;
