-- Turn the examples' attribute-value rows into the set of examples that pass each test. The
-- thresholds are already in `tests`; each value of a category adds one. So does a missing number,
-- and each value of the numeric attributes in the JSON array :codes.
INSERT INTO example_numbers
SELECT attribute_id, block, bit, value
FROM attribute CROSS JOIN examples CROSS JOIN state_value USING (state_id, attribute_id)
WHERE kind = 'number';

INSERT INTO test_sets
SELECT test_id, action_id, block, bits, unit
FROM (
    SELECT tests.test_id, block, sum(bit) AS bits
    FROM tests CROSS JOIN example_numbers AS seen USING (attribute_id)
    WHERE iif(op = '<=', seen.value <= tests.value, seen.value > tests.value)
    GROUP BY tests.test_id, block
)
CROSS JOIN blocks USING (block);

INSERT INTO value_sets
SELECT attribute_id, value, block, sum(bit), count(*)
FROM (
    SELECT attribute_id, value, block, bit
    FROM examples CROSS JOIN state_value USING (state_id)
    WHERE +attribute_id IN (SELECT attribute_id FROM attribute WHERE kind = 'category')
    UNION ALL
    SELECT attribute_id, value, block, bit FROM example_numbers
    WHERE value IS NULL OR +attribute_id IN (SELECT value FROM json_each(:codes))
)
GROUP BY attribute_id, block, value;

-- Of two values, each is the other's negation, so one is searched. Of many, the :most commonest.
INSERT INTO tests (attribute_id, op, value, two_sided, searched)
WITH counted AS (
    SELECT attribute_id, value, sum(size) AS size FROM value_sets GROUP BY attribute_id, value
)
SELECT
    attribute_id, '=', value, 1,
    size BETWEEN 2 AND (SELECT sum(size) - 1 FROM blocks)
        AND row_number() OVER rarity <= iif(count(*) OVER (PARTITION BY attribute_id) = 2, 1, :most)
FROM counted
WINDOW rarity AS (PARTITION BY attribute_id ORDER BY size DESC, value)
ORDER BY attribute_id, value;

INSERT INTO test_sets
SELECT test_id, action_id, block, bits, unit
FROM value_sets
JOIN tests ON tests.attribute_id = value_sets.attribute_id AND op = '='
    AND tests.value IS value_sets.value
CROSS JOIN blocks USING (block);

INSERT INTO tests VALUES (0, NULL, NULL, NULL, 0, 0);
INSERT INTO test_sets SELECT 0, action_id, block, (1 << size) - 1, unit FROM blocks;
INSERT INTO rule_sets SELECT block, (1 << size) - 1 FROM blocks;

SELECT
    test_id, attribute_id, op, value, two_sided,
    searched * (SELECT count(*) FROM test_sets WHERE test_id = tests.test_id)
FROM tests WHERE test_id > 0 ORDER BY test_id;
