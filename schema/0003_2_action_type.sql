-- The NumPy type of the environment's actions. There is no row where it is the usual int64.

CREATE TABLE action_type (
    run_id INTEGER PRIMARY KEY REFERENCES run,
    dtype TEXT NOT NULL
        CHECK (dtype IN ('int8', 'int16', 'int32', 'uint8', 'uint16', 'uint32', 'uint64'))
) STRICT;

CREATE TRIGGER action_type_no_update BEFORE UPDATE ON action_type
BEGIN SELECT raise(ABORT, 'action_type is append-only'); END;
CREATE TRIGGER action_type_no_delete BEFORE DELETE ON action_type
BEGIN SELECT raise(ABORT, 'action_type is append-only'); END;
