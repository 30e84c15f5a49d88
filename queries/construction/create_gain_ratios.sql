-- The gain ratio, for every learner that constructs features. A learner fills `class_counts`, with
-- a row for every class of every candidate, and reads `gain_ratios`.
CREATE TEMP TABLE IF NOT EXISTS class_counts (
    candidate_id INTEGER NOT NULL,
    class ANY NOT NULL,
    matched INTEGER NOT NULL,  -- the examples of the class for which the candidate is true
    total INTEGER NOT NULL,  -- all the examples of the class
    PRIMARY KEY (candidate_id, class)
) STRICT, WITHOUT ROWID;

-- n examples with class counts c have entropy (n ln n - sum of c ln c) / n. Both parts of the ratio
-- are kept multiplied by n, and each c ln c in fixed point, so sums do not depend on their order.
CREATE TEMP VIEW IF NOT EXISTS gain_ratios AS
WITH class_terms AS (
    SELECT
        candidate_id, sum(matched) AS matched, sum(total - matched) AS rest, sum(total) AS total,
        sum(
            CAST(1e9 * matched * ln(max(matched, 1)) AS INTEGER)
            + CAST(1e9 * (total - matched) * ln(max(total - matched, 1)) AS INTEGER)
            - CAST(1e9 * total * ln(max(total, 1)) AS INTEGER)
        ) AS class_term
    FROM class_counts GROUP BY candidate_id
),
entropy AS (
    SELECT
        candidate_id, class_term,
        CAST(1e9 * total * ln(max(total, 1)) AS INTEGER)
        - CAST(1e9 * matched * ln(max(matched, 1)) AS INTEGER)
        - CAST(1e9 * rest * ln(max(rest, 1)) AS INTEGER) AS split_information
    FROM class_terms
)
SELECT
    candidate_id,
    max(split_information + class_term, 0) / 1e9 AS information,  -- the gain times n, in nats
    coalesce(
        round(max(split_information + class_term, 0) * 1.0 / nullif(split_information, 0), 9), 0.0
    ) AS gain_ratio
FROM entropy;
