-- name: clear_candidates
-- Make way for the candidates of other parents.
DELETE FROM parents;
DELETE FROM parent_totals;
DELETE FROM extensions;
DELETE FROM class_counts;

-- name: clear_examples
-- Make way for the examples of a new residual.
DELETE FROM blocks;
DELETE FROM examples;
DELETE FROM example_numbers;
DELETE FROM value_sets;
DELETE FROM tests;
DELETE FROM test_sets;
DELETE FROM rule_sets;

-- name: clear_terms
-- Make way for a new round's terms.
DELETE FROM fitted_term;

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

-- name: read_longest_episode
-- The length of the longest recent episode, which bounds an undiscounted return.
SELECT coalesce(max(steps), 1) FROM (SELECT steps FROM episode ORDER BY episode DESC LIMIT 1000);

-- name: read_sample
-- The sample by action and state. A row's weight is its steps over its chance of having stayed,
-- scaled so that a single step of the commonest outcome weighs 1. Termination is next state 0.
SELECT
    action_id, state_id, iif(stratum & 1, 0, next_state_id), sample.steps, mean_reward, reward_scatter,
    sample.steps / (1 - pow(1 - keep_rate, sample.steps))
        * (SELECT min(keep_rate) FROM sample_stratum),
    next_mask
FROM sample CROSS JOIN sample_stratum USING (stratum)
ORDER BY action_id, state_id, next_state_id, next_mask, stratum;

-- name: read_terms
-- The terms of the last round.
SELECT feature_id, action_id FROM fitted_term ORDER BY feature_id, action_id;

-- name: shortlist_candidates
-- The :most best candidates by gain ratio, and the first :most by residual, best score first.
WITH ranked AS (
    SELECT *, row_number() OVER (ORDER BY gain_ratio DESC, candidate_id) AS by_gain_ratio
    FROM gain_ratios JOIN extensions USING (candidate_id)
)
SELECT candidate_id, rule_id, test_id, negated, action_id, gain_ratio, score
FROM ranked WHERE by_gain_ratio <= :most OR candidate_id <= :most ORDER BY candidate_id;

-- name: list_samplings
-- The spans of steps that were taken into the sample, in order.
SELECT
    CAST(coalesce(lag(value) OVER (ORDER BY tick), 0) AS INTEGER) + 1 AS first,
    CAST(value AS INTEGER) AS last
FROM parameter WHERE name = 'sampled_tick' ORDER BY tick;

-- name: record_terms
-- Keep the terms as they stand at :tick, for a copy of the past.
DELETE FROM fitted_term_history WHERE tick = :tick;
INSERT INTO fitted_term_history SELECT :tick, feature_id, action_id FROM fitted_term;

-- name: restore_terms
-- The terms that were last recorded. Format 1 recorded none, so there each value stands for a term.
INSERT INTO fitted_term
SELECT feature_id, action_id FROM fitted_term_history
WHERE tick = (SELECT max(tick) FROM fitted_term_history)
UNION ALL
SELECT feature_id, action_id FROM policy_values WHERE NOT EXISTS (SELECT 1 FROM fitted_term_history);
