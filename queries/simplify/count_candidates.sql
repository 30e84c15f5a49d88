-- The conditions most worth adding to a rule that now matches the examples in the JSON array
-- :matched. Each row is a kind of test, its cells as a JSON array, and the gain and harm it keeps.
--
-- The best set of categories is a first part of them in order of precision, so sets and thresholds
-- are both running sums. The first row is the best last condition, when harm counts :caution times
-- and a set's every member costs :price. The next :most are the best to build on, by FOIL's
-- information gain over the precision :base.
WITH cell_sums AS (
    SELECT cell, sum(gain) AS gain, sum(harm) AS harm
    FROM json_each(:matched) AS matched
    CROSS JOIN stake ON stake.example = matched.value
    CROSS JOIN example_cell ON example_cell.example = stake.example
    GROUP BY cell
),
running AS MATERIALIZED (
    SELECT
        family, cell, is_interval, count(*) OVER so_far AS place,
        sum(gain) OVER so_far AS gain, sum(harm) OVER so_far AS harm
    FROM cell_sums JOIN cell USING (cell)
    WINDOW so_far AS (
        PARTITION BY family ORDER BY iif(is_interval, 0, 1.0 * harm / (gain + harm)), cell
        ROWS UNBOUNDED PRECEDING
    )
),
totals AS (SELECT family, max(place) AS places, gain, harm FROM running GROUP BY family),
candidates AS MATERIALIZED (
    SELECT
        family, iif(is_interval, '<=', 'in') AS op, place, running.gain, running.harm,
        iif(is_interval, 1, max(1, min(place, places - place))) AS members
    FROM running JOIN totals USING (family) WHERE running.gain > 0
    UNION ALL
    SELECT family, '>', place, totals.gain - running.gain, totals.harm - running.harm, 1
    FROM running JOIN totals USING (family) WHERE is_interval AND totals.gain > running.gain
),
best_last AS (
    SELECT family, op, place, gain, harm FROM candidates
    ORDER BY gain - :caution * harm - :price * members DESC, family, op, place LIMIT 1
),
best_to_build_on AS (
    SELECT
        family, op, place, gain, harm,
        max(gain * ln(gain / (:base * (gain + harm))) - :price * members) AS promise
    FROM candidates GROUP BY family, op
    ORDER BY promise DESC, family, op LIMIT :most
)
SELECT op, (
    SELECT json_group_array(cell) FROM running
    WHERE family = best.family AND (place = best.place OR (op = 'in' AND place < best.place))
) AS cells, gain, harm
FROM (
    SELECT * FROM best_last UNION ALL SELECT family, op, place, gain, harm FROM best_to_build_on
) AS best;
