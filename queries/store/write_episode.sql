-- Record an episode, or bring the open one up to date.
INSERT INTO episode VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE
SET steps = excluded.steps, total_reward = excluded.total_reward, ending = excluded.ending;
