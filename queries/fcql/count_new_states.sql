-- Add to the counts the states whose ids are in the JSON array :state_ids.
INSERT INTO class_totals
SELECT reward_class, count(*) FROM table_state
WHERE state_id IN (SELECT value FROM json_each(:state_ids))
GROUP BY reward_class
ON CONFLICT DO UPDATE SET total = total + excluded.total;

INSERT INTO pair_counts
SELECT
    first.attribute_id, coalesce(first.value, x''), second.attribute_id,
    coalesce(second.value, x''), reward_class, 1
FROM table_state
CROSS JOIN state_value AS first USING (state_id)
CROSS JOIN state_value AS second USING (state_id)
WHERE state_id IN (SELECT value FROM json_each(:state_ids))
    AND first.attribute_id < second.attribute_id
ON CONFLICT DO UPDATE SET states = states + 1;
