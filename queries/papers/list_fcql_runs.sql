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
