-- A feature's birth and removal.
SELECT
    life.feature_id, role, rule, actions.action_name AS forbids, origin, born_episode,
    birth.step AS born_step, life.parent_id, life.gain_ratio, birth.score, live, pinned,
    removed_episode, removal_reason
FROM feature_lives AS life
JOIN feature_event AS birth ON event_id = birth_event_id
LEFT JOIN actions ON actions.action_id = forbidden_action_id
WHERE life.feature_id = :feature_id;
