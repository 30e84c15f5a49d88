-- For each side (an entrance or a place) and each place with the same observation: the two parts of
-- the gain ratio of telling the side's visits from the place's other visits, given the question.
-- Twice the information is the G statistic, and `degrees` are its degrees of freedom.
--
-- Mixing a examples with b has entropy a ln((a + b) / a) + b ln((a + b) / b), times their number.
-- That of the two totals is the split information, and the gain is what remains of it once that
-- within each answer is taken off. Terms are in fixed point, so sums do not depend on their order.
WITH answer_pairs AS (
    SELECT
        own.side, asked.place, own.question, own.place = asked.place AS inside,
        asked.n AS place_total, asked.answers AS place_answers, own.n AS a,
        coalesce(other.n, 0) - (own.place = asked.place) * own.n AS b,
        other.n IS NULL AS unheard
    FROM answer_counts AS own
    CROSS JOIN question_counts AS asked ON asked.question = own.question AND asked.place != own.side
    LEFT JOIN answer_counts AS other
        ON other.side = asked.place AND other.question = own.question AND other.answer = own.answer
),
questions AS (
    SELECT
        side, place, sum(a) AS a, place_total - inside * sum(a) AS b,
        place_answers + sum(unheard) - 1 AS degrees,
        sum(
            iif(b = 0, 0, CAST(1e9 * (a * ln(1.0 + 1.0 * b / a) + b * ln(1.0 + 1.0 * a / b)) AS INT))
        ) AS within_answers
    FROM answer_pairs GROUP BY side, place, question
),
entropy AS (
    SELECT
        side, place, degrees, within_answers,
        CAST(1e9 * (a * ln(1.0 + 1.0 * b / a) + b * ln(1.0 + 1.0 * a / b)) AS INT) AS split
    FROM questions WHERE b > 0
)
SELECT
    side, place, round(sum(split - within_answers) / 1e9, 6) AS information,
    round(sum(split) / 1e9, 6) AS split_information, sum(degrees) AS degrees
FROM entropy GROUP BY side, place;
