-- The learner's scalars.
SELECT name, value FROM parameters;
