-- The steps whose state a feature matches, among the last :window up to its removal or the horizon.
CREATE TEMP TABLE IF NOT EXISTS matched_steps (tick INTEGER PRIMARY KEY);
DELETE FROM temp.matched_steps;

INSERT INTO temp.matched_steps
WITH recent AS (
    SELECT tick, state_id FROM step
    WHERE tick <= coalesce(
        (SELECT removed_tick FROM feature_lives WHERE feature_id = :feature_id),
        (SELECT tick FROM horizon)
    )
    ORDER BY tick DESC LIMIT :window
)
SELECT tick FROM recent
WHERE EXISTS (
    SELECT 1 FROM rule_matches WHERE feature_id = :feature_id AND state_id = recent.state_id
);
