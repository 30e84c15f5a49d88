-- One side's live features, with a row for each action, and its prohibitions and bans.
SELECT feature_id, role, life.rule, actions.action_name, coalesce(value, 0.0)
FROM feature_lives AS life CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
WHERE live AND role = 'value'
UNION ALL
SELECT feature_id, 'prohibition of ' || action_name, rule, NULL, NULL FROM prohibitions
UNION ALL
SELECT feature_id, role, rule, NULL, NULL FROM feature_lives WHERE live AND role = 'ban';
