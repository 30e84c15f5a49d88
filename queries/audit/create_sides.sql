-- The two sides of a comparison, which may come from two files.
CREATE TEMP TABLE IF NOT EXISTS facts_before (name TEXT, value);
CREATE TEMP TABLE IF NOT EXISTS facts_after (name TEXT, value);
CREATE TEMP TABLE IF NOT EXISTS rules_before (feature_id, role, rule, action_name, value);
CREATE TEMP TABLE IF NOT EXISTS rules_after (feature_id, role, rule, action_name, value);
DELETE FROM temp.facts_before;
DELETE FROM temp.facts_after;
DELETE FROM temp.rules_before;
DELETE FROM temp.rules_after;
