-- The rules that one side has and the other lacks.
WITH added AS (SELECT role, rule FROM rules_after EXCEPT SELECT role, rule FROM rules_before),
removed AS (SELECT role, rule FROM rules_before EXCEPT SELECT role, rule FROM rules_after)
SELECT DISTINCT 'added' AS change, feature_id, iif(role = 'value', 'feature', role) AS role, rule
FROM added JOIN rules_after USING (role, rule)
UNION ALL
SELECT DISTINCT 'removed', feature_id, iif(role = 'value', 'feature', role), rule
FROM removed JOIN rules_before USING (role, rule)
ORDER BY change, feature_id;
