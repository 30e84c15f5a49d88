-- The question whose answers best tell :place from the other places with its observation, by the
-- shared `gain_ratios`, with its class counts. These go into the audit trail.
DELETE FROM class_counts;

INSERT INTO class_counts
SELECT asked.question, answer, sum(counted.n * (like_it.place = :place)), sum(counted.n)
FROM question_counts AS asked
CROSS JOIN question_counts AS like_it ON like_it.question = asked.question
CROSS JOIN answer_counts AS counted
    ON counted.side = like_it.place AND counted.question = asked.question
WHERE asked.place = :place
GROUP BY asked.question, answer;

WITH best AS (
    SELECT candidate_id, gain_ratio FROM gain_ratios ORDER BY information DESC, candidate_id LIMIT 1
)
SELECT candidate_id, gain_ratio, class, matched, total
FROM best JOIN class_counts USING (candidate_id) ORDER BY class;
