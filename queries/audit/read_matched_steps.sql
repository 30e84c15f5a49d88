-- The last :listed of the steps that collect_matched_steps found.
SELECT
    episode, tick - first_tick + 1 AS step, state_id, action_name, reward, source.name AS source,
    row_number AS source_row
FROM (SELECT tick FROM matched_steps ORDER BY tick DESC LIMIT :listed)
CROSS JOIN step USING (tick)
CROSS JOIN episode USING (episode)
CROSS JOIN actions USING (action_id)
LEFT JOIN source_row USING (tick)
LEFT JOIN source USING (source_id)
ORDER BY tick;
