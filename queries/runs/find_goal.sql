-- On a summary: the recipe of :variant, and the goal that its run of :seed has reached, if any.
SELECT recipe, (SELECT goal FROM run WHERE variant = :variant AND seed = :seed)
FROM run WHERE variant = :variant LIMIT 1;
