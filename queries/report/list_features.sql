-- The features whose evidence the page holds, each with its birth and its parent: all live features
-- and prohibitions, and the :most other features that lived longest.
WITH lives AS MATERIALIZED (SELECT * FROM feature_lives WHERE role != 'ban'),
shown AS (
    SELECT * FROM lives WHERE live
    UNION ALL
    SELECT * FROM (
        SELECT * FROM lives WHERE NOT live AND role = 'value' AND arity > 0
        ORDER BY removed_tick - born_tick DESC, feature_id LIMIT :most
    )
)
SELECT
    shown.feature_id, shown.role, shown.rule, shown.live, shown.pinned AND shown.arity > 0 AS pinned,
    shown.origin,
    shown.born_episode, shown.removed_episode, shown.removal_reason, shown.gain_ratio, birth.score,
    birth.reason, parent.feature_id AS parent_id, parent.rule AS parent_rule
FROM shown
JOIN feature_event AS birth ON birth.event_id = shown.birth_event_id
LEFT JOIN lives AS parent ON parent.feature_id = shown.parent_id AND parent.arity > 0
ORDER BY shown.live DESC, shown.feature_id;
