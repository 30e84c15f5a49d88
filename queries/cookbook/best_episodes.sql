-- Which ten episodes earned the most?
SELECT episode, steps, total_reward, ending FROM episodes
ORDER BY total_reward DESC, episode LIMIT 10;
