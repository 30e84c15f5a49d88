-- The policy's estimated value after the last log.
SELECT * FROM policy_estimates WHERE source_id = (SELECT max(source_id) FROM logs);
