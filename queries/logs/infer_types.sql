-- For a run that did not begin as a table, such as a rule list: whether each category is text or a
-- code, going by the values in its rules and its first states. Labels may be given either way, and
-- a code must fit in a float.
WITH known AS (
    SELECT attribute_id, value FROM feature_condition
    UNION SELECT attribute_id, value FROM state_value WHERE state_id <= 100
)
SELECT
    name,
    CASE
        WHEN min(typeof(value) = 'text') THEN 'text'
        WHEN min(value BETWEEN -9e15 AND 9e15) THEN 'code'
        ELSE 'mixed'
    END
FROM attribute JOIN known USING (attribute_id)
WHERE kind = 'category' AND value IS NOT NULL
    AND attribute_id NOT IN (SELECT attribute_id FROM attribute_label)
GROUP BY attribute_id;
