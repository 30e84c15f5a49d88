-- The prohibitions in force.
SELECT rule, action_name, born_episode FROM prohibitions ORDER BY feature_id;
