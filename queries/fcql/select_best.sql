-- The :most best candidates. A tie goes to the shorter, and then to the earlier.
SELECT candidate_id, parent_id, first_attribute_id, attribute_id, gain_ratio, score
FROM criterion JOIN gain_ratios USING (candidate_id) JOIN candidates USING (candidate_id)
WHERE score IS NOT NULL
ORDER BY round(score, 9) DESC, arity, candidate_id
LIMIT :most;
