-- Which features and Q-table row match the logged state :state, and with what values?
SELECT tier, feature_id, rule, action_name, value FROM policy_values
WHERE EXISTS (
    SELECT 1 FROM rule_matches WHERE feature_id = policy_values.feature_id AND state_id = :state
)
UNION ALL
SELECT table_tier, NULL, '(Q-table row)', action_name, contribution
FROM q_values, run WHERE state_id = :state
ORDER BY tier, feature_id, action_name;
