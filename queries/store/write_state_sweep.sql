-- Write the statement that drops the values of the states to which nothing refers. It covers every
-- column whose name ends in state_id, and so a learner's own tables too.
SELECT
    'DELETE FROM state_value WHERE state_id NOT IN ('
    || group_concat(
        printf('SELECT "%w" FROM main."%w" WHERE "%w" NOTNULL', field.name, owner.name, field.name),
        ' UNION ALL '
    )
    || ')'
FROM main.sqlite_schema AS owner, pragma_table_info(owner.name, 'main') AS field
WHERE owner.type = 'table' AND owner.name NOT IN ('state', 'state_value')
    AND field.name GLOB '*state_id';
