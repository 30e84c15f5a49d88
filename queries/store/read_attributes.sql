-- The attributes in state order, each with its labels as a JSON array of (code, label).
SELECT name, kind, path, decoder, remembered, (
    SELECT json_group_array(json_array(code, label))
    FROM attribute_label WHERE attribute_id = attribute.attribute_id
)
FROM attribute ORDER BY attribute_id;
