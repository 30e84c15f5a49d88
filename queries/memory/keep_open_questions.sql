-- Drop the questions that always had one answer, which can tell nothing apart, and list the visits
-- that remain. An observation left without a question is not ambiguous.
DELETE FROM futures
WHERE question IN (SELECT question FROM futures GROUP BY question HAVING min(answer) = max(answer));

SELECT DISTINCT visit FROM futures ORDER BY visit;
