-- The reward classes so far.
SELECT reward FROM reward_class ORDER BY reward;
