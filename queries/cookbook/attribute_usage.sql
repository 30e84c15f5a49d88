-- Which attributes do the live features test, and which do they ignore?
WITH tested AS (
    SELECT feature_id, coalesce(first_attribute, condition.attribute) AS attribute
    FROM feature_conditions AS condition LEFT JOIN derived_attributes USING (feature_id, position)
    UNION SELECT feature_id, second_attribute FROM derived_attributes
)
SELECT attribute, count(used.feature_id) AS features
FROM attributes
LEFT JOIN (SELECT * FROM features JOIN tested USING (feature_id)) AS used USING (attribute)
GROUP BY attribute ORDER BY 2 DESC, attribute;
