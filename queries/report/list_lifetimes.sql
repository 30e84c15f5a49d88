-- The lives of at most :most features, in order of birth. The live and the long-lived are kept.
SELECT feature_id, rule, born_episode, removed_episode, removal_reason, live
FROM (
    SELECT * FROM feature_lives WHERE role = 'value' AND arity > 0
    ORDER BY live DESC, removed_tick - born_tick DESC, feature_id LIMIT :most
)
ORDER BY born_tick, feature_id;
