-- The seal: a hash chain over every row that a writer committed. docs/audit.md describes it.

-- A link's digest covers the link before it, its own tick, and its parts.
CREATE TABLE seal (
    link_id INTEGER PRIMARY KEY,
    tick INTEGER NOT NULL,  -- the steps that the run had taken
    origin TEXT,  -- for a link over rows that were already there: how they came to be there
    digest TEXT NOT NULL
) STRICT;

-- The rows that a link added to one table: those whose position lies from `first` to `last`.
CREATE TABLE seal_part (
    table_name TEXT NOT NULL,
    link_id INTEGER NOT NULL REFERENCES seal,
    first REAL NOT NULL,
    last REAL NOT NULL,
    rows INTEGER NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (table_name, first, link_id)
) STRICT, WITHOUT ROWID;

-- A sealed row that a link changed or removed, or one that it put among sealed rows. Undoing these
-- gives back the rows that earlier links sealed.
CREATE TABLE seal_revision (
    revision_id INTEGER PRIMARY KEY,
    table_name TEXT NOT NULL,
    old TEXT,  -- the row as a JSON array, or NULL where there was none
    new TEXT
) STRICT;

-- Which version of the learner wrote what follows a tick, and with which numerical libraries.
CREATE TABLE stretch (
    stretch_id INTEGER PRIMARY KEY,
    tick INTEGER NOT NULL,
    version INTEGER NOT NULL,
    arithmetic TEXT  -- NULL where format 1 did not record it, and the learner used no library
) STRICT;

INSERT INTO stretch
SELECT 1, 0, 1, iif(learner = 'fitted', 'libraries that were not recorded', NULL) FROM run;
