-- Recompute a rule list from its examples, which only lists of format 1 hold. An example belongs to
-- the first rule that matches it. A rule's support is its examples' visits, and its value for an
-- action their mean worth. The row is the first rule that says otherwise, as `verify` reports it.
WITH rules AS MATERIALIZED (
    SELECT feature_id, tier FROM feature_lives WHERE live AND role = 'value'
),
owners AS MATERIALIZED (
    SELECT state_id, feature_id, min(tier)
    FROM rules JOIN rule_matches USING (feature_id) GROUP BY state_id
),
recomputed AS (
    SELECT
        feature_id, action_id, sum(visits) AS support, sum(visits * worth) / sum(visits) AS value,
        max(abs(worth)) AS scale
    FROM simplification_example JOIN owners USING (state_id) GROUP BY feature_id, action_id
)
SELECT NULL, 'f_value', 'feature_id = ' || feature_id, CASE
    WHEN recomputed.support IS NULL THEN 'no example supports this rule'
    WHEN stored.support IS NOT recomputed.support
        THEN printf('its support is %d, and the examples give %d', stored.support, recomputed.support)
    ELSE printf(
        'its value for %s is %!.12g, and the examples give %!.12g',
        actions.action_name, stored.value, recomputed.value
    )
END AS message
FROM rules CROSS JOIN actions
LEFT JOIN policy_values AS stored USING (feature_id, action_id)
LEFT JOIN recomputed USING (feature_id, action_id)
WHERE (EXISTS (SELECT 1 FROM state) OR NOT EXISTS (SELECT 1 FROM seal)) AND (
    stored.support IS NOT recomputed.support
    OR (abs(stored.value - recomputed.value) <= 1e-9 * scale + 1e-300) IS NOT TRUE
)
UNION ALL
SELECT NULL, 'f_value', 'any row', 'the list has no default rule'
WHERE NOT EXISTS (SELECT 1 FROM policy_values WHERE arity = 0)
    AND NOT EXISTS (SELECT 1 FROM rule_list JOIN published_draft WHERE rule_list.kind = 'else')
UNION ALL
SELECT NULL, 'q_value', 'any row', 'a rule list has no Q table, and this file has one'
WHERE EXISTS (SELECT 1 FROM q_value)
LIMIT 1;
