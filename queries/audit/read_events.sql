-- A feature's events. Of a kind that repeats, as feedback does, the first and the last three.
WITH numbered AS (
    SELECT
        event_id, row_number() OVER (PARTITION BY kind ORDER BY event_id) AS number,
        count(*) OVER (PARTITION BY kind) AS out_of
    FROM feature_event WHERE feature_id = :feature_id AND tick <= (SELECT tick FROM horizon)
)
SELECT event_id, episode, step, kind, number, out_of, action_name, gain_ratio, score, reason
FROM numbered JOIN feature_event USING (event_id) LEFT JOIN actions USING (action_id)
WHERE number <= 3 OR number > out_of - 3
ORDER BY event_id;
