-- On a summary: replace a run. Its rows in the other tables go with it.
DELETE FROM run WHERE variant = :variant AND seed = :seed;

INSERT INTO run (
    variant, seed, file, recipe, goal, episodes, steps, final_return, features, table_states
) VALUES (
    :variant, :seed, :file, :recipe, :goal, :episodes, :steps, :final_return, :features,
    :table_states
);
