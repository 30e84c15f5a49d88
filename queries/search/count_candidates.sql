-- Intersect every parent with every test and its negation, and count each candidate's classes. Keep
-- the :most whose classes differ most from the rest of their group. With :one_sided, a candidate
-- must have more than its share of the class `over`. :step is the weight of one step.
INSERT INTO extensions (rule_id, test_id, negated, over, under, all_over, all_under, score)
WITH shared AS (
    SELECT parents.rule_id, tests.test_id, weight, rule_sets.bits & test_sets.bits AS bits
    FROM parents
    CROSS JOIN tests ON (searched OR test_id = 0) AND parents.scope * tests.scope >= 0
    CROSS JOIN rule_sets ON rule_sets.rule_id = parents.rule_id
    CROSS JOIN test_sets ON key = (tests.test_id << 16) + block
),
-- The bits are counted in threes, then in sixes, and the remainder by 63 adds those up.
triples AS (
    SELECT *, bits - (bits >> 1 & 0x36DB6DB6DB6DB6DB) - (bits >> 2 & 0x1249249249249249) AS sums
    FROM shared
),
passing AS MATERIALIZED (
    SELECT rule_id, test_id, sum((sums + (sums >> 3) & 0x71C71C71C71C71C7) % 63 * weight) AS total
    FROM triples GROUP BY rule_id, test_id
),
group_totals AS MATERIALIZED (
    SELECT group_id, sum(size * weight) >> 32 AS all_over, sum(size * weight) & 0xFFFFFFFF AS all_under
    FROM blocks GROUP BY group_id
),
-- Test 0 is passed by all.
parent_totals AS MATERIALIZED (
    SELECT rule_id, arity, total AS whole, all_over, all_under
    FROM passing JOIN parents USING (rule_id) JOIN group_totals USING (group_id) WHERE test_id = 0
),
candidates AS (
    SELECT
        rule_id, test_id, negated, arity, all_over, all_under,
        iif(negated, whole - total, total) >> 32 AS over,
        iif(negated, whole - total, total) & 0xFFFFFFFF AS under
    FROM passing
    CROSS JOIN parent_totals USING (rule_id)
    CROSS JOIN tests USING (test_id)
    CROSS JOIN (SELECT 0 AS negated UNION ALL SELECT 1) ON negated <= two_sided
    WHERE total NOT IN (0, whole)
),
excesses AS (
    SELECT *, 1.0 * (over * all_under - under * all_over) AS excess, over + under AS matched
    FROM candidates
),
-- Half a chi-square is in nats.
screened AS (
    SELECT
        *, excess * excess * (all_over + all_under) / all_over / all_under / (matched + :step)
            / (all_over + all_under - matched + :step) / :step / 2 - :penalty * arity AS score
    FROM excesses WHERE iif(:one_sided, excess > 0, matched <= 0.6 * (all_over + all_under) OR arity = 0 AND NOT negated)
    ORDER BY score DESC, rule_id, test_id, negated LIMIT 4 * :most
),
-- One strong effect shows through many parents and tests, so each may put forward only a few.
varied AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY rule_id ORDER BY score DESC, test_id, negated)
            / iif(arity, 1, 3) AS of_parent,
        row_number() OVER (PARTITION BY test_id ORDER BY score DESC, rule_id, negated) AS of_test
    FROM screened WHERE score NOTNULL
)
SELECT rule_id, test_id, negated, over, under, all_over, all_under, score FROM varied
ORDER BY max(of_parent, of_test, 3), score DESC, rule_id, test_id, negated LIMIT :most;

INSERT INTO class_counts
SELECT candidate_id, 'over', over, all_over FROM extensions
UNION ALL SELECT candidate_id, 'under', under, all_under FROM extensions;
