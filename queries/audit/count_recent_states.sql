-- The states of the last :window steps, and how often each occurred.
SELECT state_id, count(*)
FROM (
    SELECT state_id FROM step WHERE tick <= (SELECT tick FROM horizon)
    ORDER BY tick DESC LIMIT :window
)
GROUP BY state_id;
