-- The first of the events in `class_counts` whose gain ratio is not that of its counts.
SELECT
    tick, 'feature_event', 'event_id = ' || event_id,
    'gain_ratio is ' || quote(event.gain_ratio) || ', and its class counts give ' || fresh.gain_ratio
FROM gain_ratios AS fresh CROSS JOIN feature_event AS event ON event_id = candidate_id
WHERE (abs(event.gain_ratio - fresh.gain_ratio) <= 2e-9) IS NOT TRUE
ORDER BY event_id LIMIT 1;
