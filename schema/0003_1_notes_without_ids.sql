-- Formats 1 and 2 stored one note with the ids of episodes, which may name people. Its row is
-- sealed, so it is the view, and with it the report, that leaves them out.

DROP VIEW log_notes;

CREATE VIEW log_notes AS
SELECT
    source_id, source, position,
    CAST(iif(
        note GLOB 'There is no observation after the last action of episode *',
        'There is no observation after the last action of some episodes. Each is taken as '
            || 'truncated, not terminated, and its last action and reward are left out.',
        note
    ) AS TEXT) AS note
FROM logs JOIN log_note USING (source_id);
