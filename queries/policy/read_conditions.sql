-- The conditions of all that is live, with a row for each member of a set.
SELECT feature_id, position, attribute_id, op, value
FROM feature_lives JOIN feature_condition USING (feature_id)
WHERE live ORDER BY feature_id, position, member;
