-- On a food-maze run: its early return, and how many of the four push features it has found.
WITH directions (direction) AS (VALUES ('up'), ('down'), ('left'), ('right'))
SELECT
    (SELECT avg(total_reward) FROM episodes WHERE episode BETWEEN 101 AND 200) AS early_return,
    (
        SELECT count(*) FROM directions
        WHERE printf('%s_1 = obstacle AND %s_2 = enemy', direction, direction)
            IN (SELECT rule FROM features)
    ) AS push_features;
