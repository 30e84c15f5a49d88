-- All that happened between the steps that follow the tick :after, up to the step :last, in the order
-- in which it happened. What followed that step is included if :through_end. A fit brings steps.
WITH interruptions (tick, finished_episodes, last_steering_id, position, kind, id) AS (
    SELECT first_tick + steps - 1, episode, -1, 0, 'abandonment', episode
    FROM episode WHERE ending = 3
    UNION ALL
    SELECT CAST(tick AS INTEGER), finished_episodes, steering_id, 0, 'steering', steering_id
    FROM steering
    UNION ALL
    SELECT tick, finished_episodes, last_steering_id, log_event_id, kind, log_event_id
    FROM log_event
    UNION ALL
    SELECT DISTINCT
        CAST(tick AS INTEGER), finished_episodes, last_steering_id, last_log_event_id + 0.5,
        'settings', command_id
    FROM setting_change
)
SELECT tick, kind, id FROM interruptions
WHERE iif(kind = 'fit', tick >= :after AND tick < :last, tick > :after AND tick < :last + :through_end)
ORDER BY tick, finished_episodes, last_steering_id, position, id;
