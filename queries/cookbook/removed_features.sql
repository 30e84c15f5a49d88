-- Which features were removed, when and why?
SELECT feature_id, rule, born_episode, removed_episode, removal_reason FROM feature_lives
WHERE role = 'value' AND removed_tick IS NOT NULL ORDER BY removed_tick, feature_id;
