-- Drop the steps of the episodes before the one that holds step :tick. The watermark moves first,
-- as the triggers allow a deletion only below it.
UPDATE run SET first_kept_tick = (
    SELECT first_tick FROM step JOIN episode USING (episode) WHERE tick = :tick
);
DELETE FROM source_row WHERE tick < (SELECT first_kept_tick FROM run);
DELETE FROM step WHERE tick < (SELECT first_kept_tick FROM run);
SELECT first_kept_tick FROM run;
