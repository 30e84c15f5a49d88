-- How did the published values of feature :feature change? Each has the tick of its publication.
-- In a file from release 0.2, the view feature_value_history has those of the drafts too.
SELECT tick, action_name, value, support, standard_error FROM (
    -- With max(), SQLite takes the other columns from the row that has the maximum.
    SELECT
        max(history.tick, publications.tick) AS tick, action, action_name, value, support,
        standard_error, max(history.tick)
    FROM feature_value_history AS history
    JOIN publications ON history.tick > after_tick AND history.tick <= policy_tick
    WHERE feature_id = :feature GROUP BY 1, 2
)
ORDER BY tick, action;
