-- Set the retention limit.
UPDATE run SET keep_steps = :steps;
