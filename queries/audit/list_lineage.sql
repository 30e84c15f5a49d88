-- The family tree of every feature that ever lived, each child below its parent. Format 2 wrote every
-- draft as features. Those that no published draft had get the origin `drafted`.
WITH RECURSIVE lives AS MATERIALIZED (
    SELECT * FROM feature_lives WHERE role = 'value' AND arity > 0
),
only_drafted AS (
    SELECT feature_id FROM lives
    WHERE origin = 'adopted' AND NOT live AND NOT EXISTS (
        SELECT 1 FROM publications
        WHERE born_tick <= policy_tick AND (born_tick >= publications.tick OR (
            SELECT kind FROM feature_event WHERE feature_id = lives.feature_id AND tick <= policy_tick
            ORDER BY event_id DESC LIMIT 1
        ) NOT IN ('dropped', 'removed'))
    )
),
tree (feature_id, depth, path) AS (
    SELECT feature_id, 0, printf('%010d', feature_id) FROM lives
    WHERE parent_id IS NULL OR parent_id NOT IN (SELECT feature_id FROM lives)
    UNION ALL
    SELECT child.feature_id, depth + 1, path || printf('%010d', child.feature_id)
    FROM tree JOIN lives AS child ON child.parent_id = tree.feature_id
)
SELECT
    feature_id, iif(depth > 0, parent_id, NULL) AS parent_id, depth, rule,
    iif(feature_id IN only_drafted, 'drafted', origin) AS origin, gain_ratio,
    born_episode, removed_episode, removal_reason
FROM tree JOIN lives USING (feature_id)
ORDER BY path;
