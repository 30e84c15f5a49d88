-- The evidence for what each matching row gives each action. :rows is a JSON array of feature ids, in
-- which 0 stands for the Q-table row of the state with :digest, and null for a row that is neither.
WITH matching AS (SELECT key + 1 AS row, value AS id FROM json_each(:rows)),
-- Each value's history is one range of a primary key, so neither its end nor its length needs a sort.
table_row AS MATERIALIZED (SELECT state_id FROM state WHERE digest = :digest),
latest AS MATERIALIZED (
    SELECT
        row, actions.action_id, support, standard_error, last.tick AS last_update_tick,
        (
            SELECT count(*) FROM f_value
            WHERE feature_id = id AND action_id = last.action_id AND tick <= last.tick
        ) AS updates
    FROM matching CROSS JOIN actions
    CROSS JOIN f_value AS last ON last.feature_id = id AND last.action_id = actions.action_id
        AND last.tick = (
            SELECT max(tick) FROM f_value
            WHERE feature_id = id AND action_id = actions.action_id
                AND tick <= (SELECT tick FROM policy_horizon)
        )
    UNION ALL
    SELECT
        row, actions.action_id, support, standard_error, last.tick,
        (
            SELECT count(*) FROM q_value
            WHERE state_id = last.state_id AND action_id = last.action_id AND tick <= last.tick
        )
    FROM matching CROSS JOIN table_row CROSS JOIN actions
    CROSS JOIN q_value AS last
        ON last.state_id = table_row.state_id AND last.action_id = actions.action_id
        AND last.tick = (
            SELECT max(tick) FROM q_value
            WHERE state_id = table_row.state_id AND action_id = actions.action_id
                AND tick <= (SELECT tick FROM policy_horizon)
        )
    WHERE id = 0
)
SELECT
    row, nullif(id, 0) AS feature_id, action_id, action, action_name, support, standard_error,
    updates, last_update_tick,
    (
        SELECT held_out_effect FROM evidence WHERE feature_id = id AND action = actions.action
    ) AS held_out_effect
FROM matching CROSS JOIN actions LEFT JOIN latest USING (row, action_id)
ORDER BY row, action_id;
