-- What did the user add, pin, ban, forbid, lift or set, when and why?
WITH commands AS (
    SELECT
        finished_episodes, verb, feature_id, rule, action_name, NULL AS setting, NULL AS old_value,
        NULL AS new_value, reason, steering_id, 0 AS change_id
    FROM steering_events
    UNION ALL
    SELECT
        shown.finished_episodes, 'set', NULL, NULL, NULL, shown.name, shown.old_value,
        shown.new_value, shown.reason, last_steering_id, change_id
    FROM setting_changes AS shown JOIN setting_change USING (change_id)
)
SELECT
    finished_episodes AS after_episode, verb, feature_id, rule, action_name, setting, old_value,
    new_value, reason
FROM commands ORDER BY steering_id, change_id;
