-- Each side's progress, and the settings and parameters in which the sides differ.
WITH names AS (
    SELECT name, min(rowid) AS position
    FROM (SELECT rowid, name FROM facts_before UNION ALL SELECT rowid, name FROM facts_after)
    GROUP BY name
)
SELECT name, old.value AS before, new.value AS after
FROM names LEFT JOIN facts_before AS old USING (name) LEFT JOIN facts_after AS new USING (name)
WHERE old.value IS NOT new.value OR name NOT LIKE '% %'
ORDER BY position, name;
