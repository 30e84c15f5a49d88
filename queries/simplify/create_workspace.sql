-- Scratch tables for the search. A cell is one value of a category, or one interval of a number.
-- A condition is a set of cells from one family: a category's values, a number's intervals, or the
-- one cell of a number that is missing.
DROP TABLE IF EXISTS temp.cell;
DROP TABLE IF EXISTS temp.example_cell;
DROP TABLE IF EXISTS temp.stake;

CREATE TEMP TABLE cell (cell INTEGER PRIMARY KEY, family INTEGER, is_interval INTEGER);

CREATE TEMP TABLE example_cell (
    example INTEGER, cell INTEGER, PRIMARY KEY (example, cell)
) WITHOUT ROWID;

-- What a new rule would gain on each example, or the harm that it would do there, in fixed point.
CREATE TEMP TABLE stake (example INTEGER PRIMARY KEY, gain INTEGER, harm INTEGER);
