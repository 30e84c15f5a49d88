-- Which attributes do the live features test, and which do they ignore?
SELECT attribute, count(DISTINCT used.feature_id) AS features
FROM attributes
LEFT JOIN (SELECT * FROM features JOIN feature_conditions USING (feature_id)) AS used
    USING (attribute)
GROUP BY attribute ORDER BY 2 DESC, attribute;
