-- How far the run has come, and its mean return over the last 100 episodes.
SELECT
    coalesce((SELECT episode FROM episodes ORDER BY episode DESC LIMIT 1), 0) AS episodes,
    CAST(min(
        (SELECT tick FROM horizon),
        coalesce((SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1), 0)
    ) AS INTEGER) AS steps,
    (
        SELECT avg(total_reward) FROM (SELECT * FROM episodes ORDER BY episode DESC LIMIT 100)
    ) AS recent_return,
    (SELECT count(*) FROM features) AS features,
    -- This is the number of states in q_values, which only a withdrawn value can make smaller.
    (SELECT count(*) FROM table_state WHERE tick <= (SELECT tick FROM policy_horizon)) - (
        SELECT count(*) FROM table_state AS entered
        WHERE state_id IN (SELECT state_id FROM q_value WHERE contribution IS NULL)
            AND tick <= (SELECT tick FROM policy_horizon)
            AND NOT EXISTS (SELECT 1 FROM q_values WHERE state_id = entered.state_id)
    ) AS table_states;
