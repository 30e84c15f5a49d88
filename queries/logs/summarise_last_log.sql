-- The last log's name and size, and how many logs there are.
SELECT source, rows, held_out_rows, source_id FROM logs ORDER BY source_id DESC LIMIT 1;
