-- The texts that stand for a missing value in every later table.
SELECT text FROM missing_text
WHERE source_id IS NULL OR source_id IN (SELECT source_id FROM logs)
ORDER BY text;
