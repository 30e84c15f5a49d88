-- The attributes in which empty text and outer spaces may count: those that a DataFrame logged
-- with such a value, and all in a run that is neither from a table nor a rule list.
SELECT name FROM attribute
WHERE attribute_id IN (
    SELECT attribute_id FROM log_value
    WHERE typeof(value) = 'text' AND (value = '' OR value != trim(value))
) OR NOT (EXISTS (SELECT 1 FROM log_role) OR EXISTS (SELECT 1 FROM simplification_figure));
