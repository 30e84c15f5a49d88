-- What did the user add, pin, ban, forbid or lift, when and why?
SELECT finished_episodes AS after_episode, verb, feature_id, rule, action_name, reason
FROM steering_events ORDER BY steering_id;
