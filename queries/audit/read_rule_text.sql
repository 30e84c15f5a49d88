-- The text of a feature's rule, whether it is live or not.
SELECT rule FROM feature WHERE feature_id = :feature_id;
