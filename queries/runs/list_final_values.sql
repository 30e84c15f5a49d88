-- On a summary: the values of each run whose means get an interval.
SELECT variant, 'final_return' AS quantity, seed, final_return AS value
FROM runs WHERE final_return IS NOT NULL
UNION ALL
SELECT variant, 'evaluated_return', seed, evaluated_return
FROM runs WHERE evaluated_return IS NOT NULL
ORDER BY 1, 2, 3;
