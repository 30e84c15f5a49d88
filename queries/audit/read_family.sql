-- A feature's ancestors, eldest first, and then its children. :drafted is as in read_life.
WITH RECURSIVE ancestors (feature_id, generation) AS (
    SELECT :feature_id, 0
    UNION ALL
    SELECT parent_id, generation - 1 FROM ancestors JOIN feature_lives USING (feature_id)
    WHERE parent_id < feature_id
),
family AS (
    SELECT * FROM ancestors WHERE generation < 0
    UNION ALL
    SELECT feature_id, 1 FROM feature_lives WHERE parent_id = :feature_id
)
SELECT
    CASE generation WHEN 1 THEN 'child' WHEN -1 THEN 'parent' ELSE 'ancestor' END
        || iif(feature_id IN (SELECT value FROM json_each(:drafted)), ' in a draft', '') AS relation,
    feature_id, rule, gain_ratio, born_episode, removed_episode
FROM family JOIN feature_lives USING (feature_id)
WHERE arity > 0
ORDER BY generation, feature_id;
