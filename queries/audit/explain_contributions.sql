-- What each matching row gives each action. :rows is a JSON array of [feature id, whether its tier
-- decides], in which the id 0 stands for the Q-table row of the state with :digest.
WITH matching AS (
    SELECT key + 1 AS row, json_extract(value, '$[0]') AS id, json_extract(value, '$[1]') AS decides
    FROM json_each(:rows)
),
-- With max(), SQLite takes the other columns from the row that has the maximum.
latest AS (
    SELECT
        row, action_id, value, support, standard_error, count(*) AS updates,
        max(tick) AS last_update_tick
    FROM matching CROSS JOIN f_value ON feature_id = id
    WHERE tick <= (SELECT tick FROM horizon)
    GROUP BY row, action_id
    UNION ALL
    SELECT row, action_id, contribution, support, standard_error, count(*), max(tick)
    FROM matching CROSS JOIN q_value
        ON state_id = (SELECT state_id FROM state WHERE digest = :digest)
    WHERE id = 0 AND tick <= (SELECT tick FROM horizon)
    GROUP BY row, action_id
),
ranked AS (
    SELECT
        row, id, decides, action_id, action, action_name, coalesce(value, 0.0) AS value, support,
        standard_error, updates, last_update_tick,
        row_number() OVER (
            PARTITION BY action_id ORDER BY decides DESC, coalesce(value, 0.0) DESC, row
        ) AS place
    FROM matching CROSS JOIN actions LEFT JOIN latest USING (row, action_id)
)
SELECT
    row, nullif(id, 0) AS feature_id, action_id, action, action_name, value,
    -- Under `sum` every deciding row counts, and under `max` only the largest.
    iif(decides AND (combine = 'sum' OR place = 1), value, 0.0) AS contribution,
    support, standard_error, updates, last_update_tick,
    (
        SELECT held_out_effect FROM evidence WHERE feature_id = id AND action = ranked.action
    ) AS held_out_effect
FROM ranked, run
ORDER BY row, action_id;
