-- The working tables of the search.
--
-- An example is a state with an amount, which puts it in the class `over` or `under`. Examples of
-- one group and class, with similar amounts, form a block of at most 62. Those of a block that pass
-- a test, or match a rule, are a set held as the bits of an integer. A conjunction is then an
-- intersection, and one row counts up to 62 examples.

CREATE TEMP TABLE IF NOT EXISTS blocks (
    block INTEGER PRIMARY KEY,
    group_id INTEGER NOT NULL,
    size INTEGER NOT NULL,
    -- One example's weight, times 2^32 in the class `over`. One sum then gives both classes' totals.
    weight INTEGER NOT NULL
);

-- A test is a condition. If `two_sided`, its negation is a condition too. `scope` is 1 if it
-- reads each action's own attribute, -1 if one particular action's, and else 0. No rule has both.
CREATE TEMP TABLE IF NOT EXISTS tests (
    test_id INTEGER PRIMARY KEY, two_sided INTEGER, searched INTEGER, scope INTEGER
);

-- The key is test_id * 2^16 + block, which is the quickest to look up.
CREATE TEMP TABLE IF NOT EXISTS test_sets (key INTEGER PRIMARY KEY, bits INTEGER);

-- The examples of a rule within one group.
CREATE TEMP TABLE IF NOT EXISTS rule_sets (
    rule_id INTEGER, block INTEGER, bits INTEGER, weight INTEGER, PRIMARY KEY (rule_id, block)
) WITHOUT ROWID;

-- The rules that are being extended.
CREATE TEMP TABLE IF NOT EXISTS parents (
    rule_id INTEGER PRIMARY KEY, group_id INTEGER, arity INTEGER, scope INTEGER
);

-- A candidate is a parent with one more condition.
CREATE TEMP TABLE IF NOT EXISTS extensions (
    candidate_id INTEGER PRIMARY KEY, rule_id INTEGER, test_id INTEGER, negated INTEGER,
    over INTEGER, under INTEGER, all_over INTEGER, all_under INTEGER, score REAL
);

DELETE FROM blocks;
DELETE FROM tests;
DELETE FROM test_sets;
DELETE FROM rule_sets;
