-- Count each question's answers by entrance, and then by place. Many visits along one corridor may
-- wait for the same answer, which counts once.
INSERT INTO answer_counts
SELECT entrance, question, answer, place, count(DISTINCT moment)
FROM futures CROSS JOIN visits USING (visit)
GROUP BY entrance, question, answer;

INSERT INTO answer_counts
SELECT place, question, answer, place, sum(n) FROM answer_counts GROUP BY place, question, answer;

INSERT INTO question_counts
SELECT question, place, sum(n), count(*) FROM answer_counts WHERE side = place
GROUP BY question, place;
