-- What tells a logged row from others, so that a later log's copy of it is not counted again.

-- A column that says which row this is or when it was. A `counter` may start again in each log.
-- Without a column for it, `order` has no name and is a step's place in its episode.
CREATE TABLE log_identifier (
    identifier_id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL REFERENCES source,
    name TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('id', 'time', 'counter', 'episode', 'order')),
    in_key INTEGER NOT NULL CHECK (in_key IN (0, 1))  -- 1 if the user named it as the key
) STRICT;

-- A hash of a step's value in such a column. The value itself, which may be a name, is not kept.
CREATE TABLE step_identifier (
    tick INTEGER NOT NULL,
    identifier_id INTEGER NOT NULL REFERENCES log_identifier,
    digest INTEGER NOT NULL,
    PRIMARY KEY (tick, identifier_id)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER log_identifier_no_update BEFORE UPDATE ON log_identifier
BEGIN SELECT raise(ABORT, 'log_identifier is append-only'); END;
CREATE TRIGGER log_identifier_no_delete BEFORE DELETE ON log_identifier
BEGIN SELECT raise(ABORT, 'log_identifier is append-only'); END;
CREATE TRIGGER step_identifier_no_update BEFORE UPDATE ON step_identifier
BEGIN SELECT raise(ABORT, 'step_identifier is append-only'); END;
CREATE TRIGGER step_identifier_no_delete BEFORE DELETE ON step_identifier
BEGIN SELECT raise(ABORT, 'step_identifier is append-only'); END;
