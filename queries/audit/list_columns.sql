-- The columns of the replay's table :name, with their types and whether they are part of its key.
SELECT name, type, pk > 0 FROM pragma_table_info(:name, 'replay') ORDER BY pk = 0, pk, cid;
