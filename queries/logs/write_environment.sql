-- Name the environment in which a run that began as a log goes on.
UPDATE run SET environment = :name, environment_kwargs = :kwargs WHERE environment IS NULL;
