-- Damage to the file itself. Like every check, it gives rows of (tick, table, row, problem).
SELECT NULL, 'the file', 'PRAGMA integrity_check', integrity_check
FROM pragma_integrity_check(1) WHERE integrity_check != 'ok';
