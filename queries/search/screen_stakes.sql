-- Join every parent with every test and its negation, where each example is a gain or a harm of
-- its weight. Keep those most worth extending, by FOIL's information gain, and after them those
-- that earn most as they are. Both are less a :toll per condition, in steps of weight :step.
INSERT INTO extensions (rule_id, test_id, negated, action_id, score)
WITH passing AS MATERIALIZED (
    SELECT
        rule_id, test_id,
        sum(size * (unit & 0xFFFFFF) * (unit > 0)) AS gain,
        sum(size * (unit & 0xFFFFFF) * (unit < 0)) AS harm
    FROM overlaps WHERE searched OR test_id = 0 GROUP BY rule_id, test_id
),
parent AS MATERIALIZED (SELECT * FROM passing WHERE test_id = 0),
sides AS (
    SELECT rule_id, test_id, 0 AS negated, gain, harm FROM passing
    UNION ALL
    SELECT rule_id, passing.test_id, 1, parent.gain - passing.gain, parent.harm - passing.harm
    FROM passing CROSS JOIN tests USING (test_id) CROSS JOIN parent USING (rule_id) WHERE two_sided
),
base AS (
    SELECT total(size * (unit & 0xFFFFFF) * (unit > 0)) / sum(size * (unit & 0xFFFFFF)) AS precision
    FROM blocks
),
scored AS MATERIALIZED (
    SELECT
        rule_id, sides.test_id, negated, sides.harm,
        1.0 * sides.gain / :step - :toll * (arity + 1) AS hope,
        1.0 * (sides.gain - sides.harm) / :step - :toll * (arity + 1) AS earnings,
        round(sides.gain * ln(sides.gain / (precision * (sides.gain + sides.harm))) / :step, 6)
            - :toll * (arity + 1) AS promise
    FROM base CROSS JOIN sides CROSS JOIN parent USING (rule_id) CROSS JOIN parents USING (rule_id)
    WHERE sides.gain > 0 AND sides.harm < parent.harm
),
-- A further condition can at best remove all harm and keep all gain.
unfinished AS (
    SELECT * FROM scored WHERE harm AND hope - :toll > (SELECT max(max(earnings), 0) FROM scored)
    ORDER BY promise DESC, rule_id, test_id, negated LIMIT :most
),
finished AS (SELECT * FROM scored ORDER BY earnings DESC, rule_id, test_id, negated LIMIT :few)
SELECT rule_id, test_id, negated, 0, promise
FROM (SELECT 1 AS part, * FROM unfinished UNION ALL SELECT 2, * FROM finished)
ORDER BY part, promise DESC, rule_id, test_id, negated;
