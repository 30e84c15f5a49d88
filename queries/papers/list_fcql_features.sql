-- On the summary of `reproduce fcql`: figure 7, the surviving features of `fcql` in the order of
-- their construction, each beside the true features that it implies.
WITH directions (direction) AS (VALUES ('up'), ('down'), ('left'), ('right')),
true_features (meaning, rule) AS (
    SELECT 'food ' || direction, direction || '_1 = food' FROM directions
    UNION ALL SELECT 'enemy ' || direction, direction || '_1 = enemy' FROM directions
    UNION ALL
    SELECT 'push ' || direction, printf('%s_1 = obstacle AND %s_2 = enemy', direction, direction)
    FROM directions
)
SELECT
    seed, born_episode, rule, gain_ratio,
    coalesce((
        -- Conditions are written in the attributes' order, so a push's two are side by side.
        SELECT group_concat(meaning, ', ') FROM true_features
        WHERE instr(features.rule, true_features.rule)
    ), 'none') AS true_feature
FROM features
WHERE variant = 'fcql'
ORDER BY seed, feature_id;
