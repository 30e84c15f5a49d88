-- The values that differ among the features that both sides have.
SELECT rule, action_name, old.value AS before, new.value AS after, new.value - old.value AS change
FROM rules_before AS old JOIN rules_after AS new USING (role, rule, action_name)
WHERE old.value != new.value
ORDER BY abs(change) DESC, new.feature_id, action_name;
