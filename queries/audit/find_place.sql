-- The episode and the step that a tick belongs to.
SELECT episode, CAST(:tick AS INTEGER) - first_tick + 1 FROM episode
WHERE first_tick <= :tick AND :tick < first_tick + steps LIMIT 1;
