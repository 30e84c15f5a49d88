-- Join every parent with every test and its negation, and keep the :most that account for the most
-- residual. :step is the weight of one step, so a score is a chi-square, less a toll per condition.
INSERT INTO parent_totals
SELECT rule_id, action_id, sum(size * unit) FROM overlaps WHERE test_id = 0
GROUP BY rule_id, test_id, action_id;

INSERT INTO extensions (rule_id, test_id, negated, action_id, score)
WITH passing AS (
    SELECT rule_id, test_id, action_id, sum(size * unit) AS total FROM overlaps WHERE searched
    GROUP BY rule_id, test_id, action_id
),
sides AS (
    SELECT
        rule_id, test_id, action_id, passing.total AS pass,
        parent_totals.total - passing.total AS fail
    FROM passing CROSS JOIN parent_totals USING (rule_id, action_id)
),
-- Each action's squared residual over its weight, with the action in the low bits for `max`.
by_action AS (
    SELECT
        rule_id, test_id, pass, fail,
        (pass >> 24) * (pass >> 24) / ((pass & 0xFFFFFF) + :step) << 10 | action_id AS pass_score,
        (fail >> 24) * (fail >> 24) / ((fail & 0xFFFFFF) + :step) << 10 | action_id AS fail_score
    FROM sides
),
by_test AS MATERIALIZED (
    SELECT
        rule_id, test_id, count(*) AS actions,
        sum(pass) AS pass, max(pass_score) AS pass_best, sum(pass_score) AS pass_sum,
        sum(fail) AS fail, max(fail_score) AS fail_best, sum(fail_score) AS fail_sum
    FROM by_action GROUP BY rule_id, test_id
),
candidates AS (
    SELECT rule_id, test_id, 0 AS negated, actions, pass AS total, pass_best AS best, pass_sum AS each
    FROM by_test WHERE fail
    UNION ALL
    SELECT rule_id, test_id, 1, actions, fail, fail_best, fail_sum
    FROM by_test CROSS JOIN tests USING (test_id) WHERE two_sided AND fail
),
scored AS (
    SELECT
        rule_id, test_id, negated, best, arity,
        (total >> 24) * (total >> 24) / ((total & 0xFFFFFF) + :step) AS together,
        max(best >> 10, (each >> 10) - 2 * :step * (actions - 1)) AS apart
    FROM candidates CROSS JOIN parents USING (rule_id)
),
leading AS (
    SELECT
        rule_id, test_id, negated, iif(together > apart, -1, best & 0x3FF) AS action_id,
        max(together, apart) * 1.0 / :step - :toll * arity AS score
    FROM scored ORDER BY score DESC, rule_id, test_id, negated LIMIT 6 * :most
),
-- One strong effect shows through many parents and tests, so each may put forward only a few.
varied AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY rule_id ORDER BY score DESC, test_id, negated)
            / iif(rule_id = 0, 8, 1) AS of_parent,
        row_number() OVER (PARTITION BY test_id ORDER BY score DESC, rule_id, negated) AS of_test
    FROM leading
)
SELECT rule_id, test_id, negated, action_id, score FROM varied
ORDER BY max(of_parent, of_test, :few), score DESC, rule_id, test_id, negated LIMIT :most;
