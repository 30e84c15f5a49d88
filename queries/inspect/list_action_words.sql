-- How a policy's text names each action.
SELECT word FROM action_words ORDER BY action_id;
