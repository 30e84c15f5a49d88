-- The prohibitions whose ids are in the JSON array :ids, each with the reason given for it.
SELECT feature_id, prohibitions.rule, prohibitions.action_name AS forbids, born_episode, reason
FROM prohibitions JOIN feature_events USING (feature_id)
WHERE feature_id IN (SELECT value FROM json_each(:ids)) AND kind = 'forbidden'
ORDER BY feature_id;
