-- The learner's settings, each as JSON.
SELECT name, value FROM setting;
