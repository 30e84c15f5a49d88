-- The learner's standard error of each F value that has one.
SELECT feature_id, action_id, standard_error FROM policy_values WHERE standard_error IS NOT NULL;
