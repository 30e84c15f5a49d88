-- What the run is: its learner, seed, environment and policy form.
SELECT learner, seed, environment, environment_kwargs, combine, table_tier FROM run;
