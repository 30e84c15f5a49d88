-- Forget for which actions the learner fits a feature.
DELETE FROM fitted_term WHERE feature_id = :feature_id;
