-- The matching rows, each with the evidence on which it was adopted. :rows is as in
-- explain_contributions.
SELECT
    matching.key + 1 AS row, feature_id, coalesce(rule, '(Q-table row)') AS rule,
    coalesce(tier, table_tier) AS tier, json_extract(matching.value, '$[1]') AS decides,
    origin, born_episode, gain_ratio,
    (
        SELECT group_concat(class || ': ' || matched || '/' || total, ', ')
        FROM event_class_count WHERE event_id = birth_event_id
    ) AS matched_by_class
FROM run, json_each(:rows) AS matching
LEFT JOIN feature_lives ON feature_id = json_extract(matching.value, '$[0]')
ORDER BY matching.key;
