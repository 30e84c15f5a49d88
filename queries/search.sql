-- name: add_group
-- Rule :rule_id has no conditions, and so has all the examples of a group.
INSERT INTO rule_sets
SELECT :rule_id, block, (1 << size) - 1, weight FROM blocks WHERE group_id = :group_id;

-- name: intersect_rule
-- The examples of rule :rule_id: those of rule :prefix_id that pass a test, or that fail it.
INSERT INTO rule_sets
SELECT * FROM (
    SELECT
        :rule_id, block, rule_sets.bits & iif(:negated, ~test_sets.bits, test_sets.bits) AS bits,
        weight
    FROM rule_sets CROSS JOIN test_sets ON key = (:test_id << 16) + block
    WHERE rule_id = :prefix_id
)
WHERE bits;

-- name: clear_candidates
-- Make way for the candidates of other parents.
DELETE FROM parents;
DELETE FROM extensions;
DELETE FROM class_counts;

-- name: shortlist_candidates
-- The :most candidates of the highest gain ratio. As in C4.5, only those with a high gain were counted.
SELECT rule_id, test_id, negated, gain_ratio, score FROM gain_ratios JOIN extensions USING (candidate_id)
ORDER BY gain_ratio DESC, candidate_id LIMIT :most;

-- name: read_gain_ratios
-- The gain ratio of each candidate in `class_counts`.
SELECT gain_ratio FROM gain_ratios ORDER BY candidate_id;
