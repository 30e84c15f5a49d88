-- On a run: its mean return over the :last episodes.
SELECT avg(total_reward) FROM (SELECT total_reward FROM episodes ORDER BY episode DESC LIMIT :last);
