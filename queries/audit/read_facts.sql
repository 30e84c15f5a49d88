-- One side's settings and parameters.
SELECT 'setting ' || name, value FROM settings
UNION ALL SELECT 'parameter ' || name, value FROM parameters;
