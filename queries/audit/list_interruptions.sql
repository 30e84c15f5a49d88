-- All that happened between two steps up to the tick :last, in the order in which it happened.
WITH interruptions (tick, finished_episodes, last_steering_id, position, kind, id) AS (
    SELECT first_tick + steps - 1, episode, -1, 0, 'abandonment', episode
    FROM episode WHERE ending = 3
    UNION ALL
    SELECT CAST(tick AS INTEGER), finished_episodes, steering_id, 0, 'steering', steering_id
    FROM steering
    UNION ALL
    SELECT tick, finished_episodes, last_steering_id, log_event_id, 'log', log_event_id
    FROM log_event
    WHERE kind != 'fit' OR tick < :last
)
SELECT tick, kind, id FROM interruptions WHERE tick <= :last
ORDER BY tick, finished_episodes, last_steering_id, position;
