-- Write the statement that drops the values of the states to which nothing refers. It is made from
-- the foreign keys, so that a learner's own table is covered as soon as it declares one.
SELECT
    'DELETE FROM state_value WHERE state_id NOT IN ('
    || group_concat(
        printf('SELECT "%w" FROM main."%w" WHERE "%w" NOTNULL', key."from", name, key."from"),
        ' UNION ALL '
    )
    || ')'
FROM main.sqlite_schema, pragma_foreign_key_list(name) AS key
WHERE type = 'table' AND key."table" = 'state' AND name != 'state_value';
