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
    (SELECT count(DISTINCT state_id) FROM q_values) AS table_states;
