-- The values of the states whose distinct ids are in the JSON array :state_ids, in that order.
SELECT state_value.value
FROM json_each(:state_ids) AS wanted CROSS JOIN state_value ON state_id = wanted.value
ORDER BY wanted.rowid, attribute_id;
