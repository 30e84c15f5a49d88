-- The :most best candidates by gain ratio, and the first :most by residual, best score first.
WITH ranked AS (
    SELECT *, row_number() OVER (ORDER BY gain_ratio DESC, candidate_id) AS by_gain_ratio
    FROM gain_ratios JOIN extensions USING (candidate_id)
)
SELECT candidate_id, rule_id, test_id, negated, action_id, gain_ratio, score
FROM ranked WHERE by_gain_ratio <= :most OR candidate_id <= :most ORDER BY candidate_id;
