-- What was noticed the last time that the world changed.
SELECT since_tick, rule, action_name, shift FROM changes
WHERE tick = (SELECT max(tick) FROM changes) ORDER BY change_id;
