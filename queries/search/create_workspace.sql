-- The working tables of the search.
--
-- An example is a state and an action, with its residual. Examples of one action and
-- class, with similar residuals, form a block of at most 62. The examples of a block that pass a
-- test, or match a rule, are a set held as the bits of an integer. A conjunction is then an
-- intersection, and one row counts up to 62 examples.

CREATE TEMP TABLE IF NOT EXISTS blocks (
    block INTEGER PRIMARY KEY,  -- numbered in order of action
    action_id INTEGER NOT NULL,
    class TEXT NOT NULL,  -- under, near or over: the target against the features' sum
    size INTEGER NOT NULL,
    -- One example's weighted residual times 2^24, plus its weight: one sum then gives both totals.
    unit INTEGER NOT NULL
);

-- A test is a condition. Test 0 is passed by all. If `two_sided`, its negation is a condition too.
CREATE TEMP TABLE IF NOT EXISTS tests (
    test_id INTEGER PRIMARY KEY, two_sided INTEGER, searched INTEGER
);

CREATE TEMP TABLE IF NOT EXISTS test_sets (
    test_id INTEGER, action_id INTEGER, block INTEGER, bits INTEGER, unit INTEGER,
    PRIMARY KEY (test_id, action_id, block)
) WITHOUT ROWID;

-- The key is rule_id * 2^16 + block, which is the quickest to look up. Rule 0 matches all.
CREATE TEMP TABLE IF NOT EXISTS rule_sets (key INTEGER PRIMARY KEY, bits INTEGER);

CREATE TEMP TABLE IF NOT EXISTS parents (rule_id INTEGER PRIMARY KEY, arity INTEGER);

CREATE TEMP TABLE IF NOT EXISTS parent_totals (
    rule_id INTEGER, action_id INTEGER, total INTEGER, PRIMARY KEY (rule_id, action_id)
) WITHOUT ROWID;

-- A candidate is a rule with one more condition, for one action or (-1) for all.
CREATE TEMP TABLE IF NOT EXISTS extensions (
    candidate_id INTEGER PRIMARY KEY, rule_id INTEGER, test_id INTEGER, negated INTEGER,
    action_id INTEGER, score REAL
);

-- How many examples of each block both match a rule and pass a test. The bits are counted in
-- groups of three, then six, and the remainder by 63 adds up the groups.
CREATE TEMP VIEW IF NOT EXISTS overlaps AS
WITH shared AS (
    SELECT
        parents.rule_id, tests.test_id, searched, action_id, block, unit,
        test_sets.bits & rule_sets.bits AS bits
    FROM parents
    CROSS JOIN tests
    CROSS JOIN test_sets ON test_sets.test_id = tests.test_id
    CROSS JOIN rule_sets ON key = (parents.rule_id << 16) + block
),
triples AS (
    SELECT *, bits - (bits >> 1 & 0x36DB6DB6DB6DB6DB) - (bits >> 2 & 0x1249249249249249) AS sums
    FROM shared WHERE bits
)
SELECT
    rule_id, test_id, searched, action_id, block, unit,
    (sums + (sums >> 3) & 0x71C71C71C71C71C7) % 63 AS size
FROM triples;
