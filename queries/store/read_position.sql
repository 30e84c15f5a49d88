-- Where the run stands: its last episode, open or not, and the last ids given out.
SELECT
    coalesce(episode, 0), coalesce(first_tick, 1), coalesce(steps, 0), coalesce(total_reward, 0.0),
    coalesce(ending, 1),
    (SELECT coalesce(max(feature_id), 0) FROM feature),
    (SELECT coalesce(max(event_id), 0) FROM feature_event)
FROM run LEFT JOIN episode ON episode = (SELECT max(episode) FROM episode);
