-- On the summary of `reproduce fcql`: each variant's means over its seeds.
WITH measured AS (
    SELECT
        variant, min(place) AS place,
        avg(value) FILTER (WHERE name = 'early_return') AS return_101_200,
        min(value) FILTER (WHERE name = 'push_features') AS fewest_push_features
    FROM runs JOIN run_measure USING (run_id)
    GROUP BY variant
)
SELECT
    variant, runs, return_101_200, final_return AS return_last_500, low, high, table_states,
    features, fewest_push_features
FROM comparison JOIN measured USING (variant)
ORDER BY place;
