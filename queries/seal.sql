-- name: find_split_part
-- The part of the table :name that has rows on both sides of a new retention watermark :tick.
SELECT first, last, digest FROM seal_part
WHERE table_name = :name AND first < :tick AND :tick <= last
    AND first >= (SELECT first_kept_tick FROM run);

-- name: list_columns
-- Every table's columns, each with the table that it refers to.
SELECT
    owner.name AS owner, field.name, field.pk AS place_in_key,
    CASE
        WHEN field.type = 'INTEGER' AND NOT field."notnull" AND NOT field.pk THEN 'ANY'
        WHEN field.type = 'ANY' AND field.name = 'tick' THEN 'REAL'
        ELSE field.type
    END AS type,
    (
        SELECT "table" FROM pragma_foreign_key_list(owner.name, 'main') WHERE "from" = field.name
    ) AS parent
FROM main.sqlite_schema AS owner, pragma_table_info(owner.name, 'main') AS field
WHERE owner.type = 'table' AND owner.name NOT GLOB 'sqlite_*'
ORDER BY owner.rowid, field.cid;

-- name: list_links
-- The chain, oldest link first, with a row for each of a link's parts, or one if it has none.
-- No index finds a link's parts, so the parts are read once and sorted.
SELECT link_id, tick, origin, seal.digest, table_name, link_id, first, last, rows, seal_part.digest
FROM seal_part CROSS JOIN seal USING (link_id)
UNION ALL
SELECT link_id, tick, origin, digest, NULL, NULL, NULL, NULL, NULL, NULL
FROM seal WHERE link_id NOT IN (SELECT link_id FROM seal_part)
ORDER BY 1;

-- name: list_origins
-- The links over rows that were already there.
SELECT link_id, tick, origin FROM seal WHERE origin != '' ORDER BY link_id;

-- name: find_link
-- The link that has a digest.
SELECT link_id, tick FROM seal WHERE digest = :digest ORDER BY link_id LIMIT 1;

-- name: find_part_without_link
-- The first link that a part refers to, and that is not there.
SELECT link_id FROM seal_part WHERE link_id NOT IN (SELECT link_id FROM seal)
ORDER BY link_id LIMIT 1;

-- name: list_parts
-- The parts of one table.
SELECT table_name, link_id, first, last, rows, digest FROM seal_part WHERE table_name = ?
ORDER BY first, link_id;

-- name: list_revisions
-- The changes to sealed rows of the table :name, from the revision :first on.
SELECT old, new FROM seal_revision
WHERE table_name = :name AND revision_id >= :first ORDER BY revision_id;

-- name: read_last_link
-- The end of the chain, and how many steps the run has taken.
SELECT
    coalesce(link_id, 0) AS link_id, coalesce(digest, '') AS digest,
    coalesce((SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1), 0) AS steps
FROM (SELECT 1) LEFT JOIN seal ON link_id = (SELECT max(link_id) FROM seal);

-- name: read_last_part
-- The part of the table :name that reaches furthest. For a working table it is the latest.
SELECT digest, last FROM seal_part WHERE table_name = :name
ORDER BY first DESC, link_id DESC LIMIT 1;

-- name: remove_chain
-- Make way for a new seal.
DELETE FROM seal_revision;
DELETE FROM seal_part;
DELETE FROM seal;
