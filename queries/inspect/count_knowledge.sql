-- How many features and Q-table states the published policy has, and its draft's kind and size.
SELECT
    (SELECT count(*) FROM features) AS features,
    -- This is the number of states in q_values, which only a withdrawn value can make smaller.
    (SELECT count(*) FROM table_state WHERE tick <= (SELECT tick FROM policy_horizon)) - (
        SELECT count(*) FROM table_state AS entered
        WHERE state_id IN (SELECT state_id FROM q_value WHERE contribution IS NULL)
            AND tick <= (SELECT tick FROM policy_horizon)
            AND NOT EXISTS (SELECT 1 FROM q_values WHERE state_id = entered.state_id)
    ) AS table_states,
    (SELECT kind FROM published_draft) AS policy,
    (SELECT size FROM published_draft JOIN drafts USING (draft_id)) AS policy_size;
