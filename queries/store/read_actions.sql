-- The actions in policy order.
SELECT value, name, vector FROM actions JOIN action USING (action_id) ORDER BY action_id;
