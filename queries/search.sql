-- name: clear_examples
-- Make way for other examples.
DELETE FROM blocks;
DELETE FROM tests;
DELETE FROM test_sets;
DELETE FROM rule_sets;

-- name: add_all_examples
-- Test 0 and rule 0 are the set of all examples.
INSERT INTO tests VALUES (0, 0, 0);
INSERT INTO test_sets SELECT 0, action_id, block, (1 << size) - 1, unit FROM blocks;
INSERT INTO rule_sets SELECT block, (1 << size) - 1 FROM blocks;

-- name: intersect_rule
-- The examples of rule :rule_id: those of rule :prefix_id that pass a test, or that fail it.
INSERT INTO rule_sets
SELECT * FROM (
    SELECT
        (:rule_id << 16) + blocks.block,
        rule_sets.bits & iif(:negated, ~coalesce(test_sets.bits, 0), test_sets.bits) AS bits
    FROM rule_sets
    CROSS JOIN blocks ON blocks.block = key & 0xFFFF
    LEFT JOIN test_sets ON test_id = :test_id
        AND test_sets.action_id = blocks.action_id AND test_sets.block = blocks.block
    WHERE key BETWEEN :prefix_id << 16 AND (:prefix_id << 16) + 0xFFFF
)
WHERE bits;

-- name: clear_candidates
-- Make way for the candidates of other parents.
DELETE FROM parents;
DELETE FROM parent_totals;
DELETE FROM extensions;
DELETE FROM class_counts;

-- name: shortlist_candidates
-- The :most best candidates by gain ratio, and the first :most by residual, best score first.
WITH ranked AS (
    SELECT *, row_number() OVER (ORDER BY gain_ratio DESC, candidate_id) AS by_gain_ratio
    FROM gain_ratios JOIN extensions USING (candidate_id)
)
SELECT candidate_id, rule_id, test_id, negated, action_id, gain_ratio, score
FROM ranked WHERE by_gain_ratio <= :most OR candidate_id <= :most ORDER BY candidate_id;

-- name: read_class_counts
-- Every candidate's class counts, with the gain ratio that they give.
SELECT candidate_id, class AS name, matched, total, gain_ratio
FROM class_counts JOIN gain_ratios USING (candidate_id) ORDER BY candidate_id, class;
