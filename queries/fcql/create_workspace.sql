-- The working tables of construction. All are derived from the Q table, and rebuilt on resume.

-- A candidate joins one attribute-value row of the prompting state to another row, or to a feature.
CREATE TEMP TABLE IF NOT EXISTS candidates (
    candidate_id INTEGER PRIMARY KEY,
    arity INTEGER NOT NULL,
    parent_id INTEGER,
    first_attribute_id INTEGER,
    first_value ANY,
    attribute_id INTEGER NOT NULL,
    value ANY NOT NULL
) STRICT;

-- How many Q-table states of each class hold each pair of rows. An empty blob is a missing value.
CREATE TEMP TABLE IF NOT EXISTS pair_counts (
    first_attribute_id INTEGER, first_value ANY, attribute_id INTEGER, value ANY, class REAL,
    states INTEGER NOT NULL,
    PRIMARY KEY (first_attribute_id, first_value, attribute_id, value, class)
) STRICT, WITHOUT ROWID;

CREATE TEMP TABLE IF NOT EXISTS class_totals (class REAL PRIMARY KEY, total INTEGER) STRICT;

DELETE FROM pair_counts;
DELETE FROM class_totals;
DROP VIEW IF EXISTS temp.criterion;
