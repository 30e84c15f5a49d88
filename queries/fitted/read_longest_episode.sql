-- The length of the longest recent episode, which bounds an undiscounted return.
SELECT coalesce(max(steps), 1) FROM (SELECT steps FROM episode ORDER BY episode DESC LIMIT 1000);
