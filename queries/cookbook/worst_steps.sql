-- Which steps earned the least, and which of them was the policy surest about?
SELECT episode, step, action_name, reward, probability, chosen_by FROM steps
ORDER BY reward, probability DESC, tick LIMIT 20;
