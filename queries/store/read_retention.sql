-- The retention limit, and the first step that is still in the log.
SELECT keep_steps, first_kept_tick FROM run;
