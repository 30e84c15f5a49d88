-- name: list_fcql_runs
-- On the summary of `reproduce fcql`: the results of each run.
SELECT
    runs.variant, runs.seed, early.value AS return_101_200, final_return AS return_last_500,
    table_states, features,
    (SELECT count(*) FROM run_feature WHERE run_id = runs.run_id AND arity > 2) AS over_two_terms,
    push.value AS push_features
FROM runs
JOIN run_measure AS early ON early.run_id = runs.run_id AND early.name = 'early_return'
JOIN run_measure AS push ON push.run_id = runs.run_id AND push.name = 'push_features'
ORDER BY place;

-- name: measure_fcql_run
-- On a food-maze run: its early return, and how many of the four push features it has found.
WITH directions (direction) AS (VALUES ('up'), ('down'), ('left'), ('right'))
SELECT
    (SELECT avg(total_reward) FROM episodes WHERE episode BETWEEN 101 AND 200) AS early_return,
    (
        SELECT count(*) FROM directions
        WHERE printf('%s_1 = obstacle AND %s_2 = enemy', direction, direction)
            IN (SELECT rule FROM features)
    ) AS push_features;
