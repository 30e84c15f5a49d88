-- The actions in policy order.
SELECT value, name, vector FROM action ORDER BY action_id;
