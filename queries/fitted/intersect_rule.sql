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
