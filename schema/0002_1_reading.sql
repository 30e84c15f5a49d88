-- How each attribute's values are read, by every command and every export.

CREATE TABLE attribute_reading (
    attribute_id INTEGER PRIMARY KEY REFERENCES attribute,
    type TEXT NOT NULL
        CHECK (type IN ('number', 'code', 'boolean', 'date', 'text', 'mixed', 'any')),
    spaces INTEGER NOT NULL CHECK (spaces IN (0, 1))  -- 1 if outer spaces and empty text count
) STRICT;

-- The texts that stand for a missing value, and the logged spellings, such as '01', that a number
-- or a date may stand for. A later log may add rows.
CREATE TABLE attribute_text (
    attribute_id INTEGER NOT NULL REFERENCES attribute,
    role TEXT NOT NULL CHECK (role IN ('missing', 'spelling')),
    text TEXT NOT NULL,
    PRIMARY KEY (attribute_id, role, text)
) STRICT, WITHOUT ROWID;

-- A format-1 file read a column as its first log did, or else by the values that it holds. Spaces
-- count where a DataFrame logged text that reading a file would have changed.
INSERT INTO attribute_reading
WITH known AS (
    SELECT attribute_id, value FROM log_value
    UNION SELECT attribute_id, value FROM feature_condition
),
typed AS (
    SELECT attribute_id, coalesce(
        (
            SELECT type FROM log_column JOIN log_fit USING (source_id)
            WHERE first_tick = 1 AND role = 'attribute' AND name = attribute.name
                AND source_id IN (SELECT source_id FROM log_role)
        ),
        CASE
            WHEN kind = 'number' THEN 'number'
            WHEN attribute_id IN (SELECT attribute_id FROM attribute_label) THEN 'mixed'
            WHEN path != '' THEN 'code'
            ELSE 'any'
        END
    ) AS type
    FROM attribute
)
SELECT attribute_id, type, type = 'any' OR attribute_id IN (
    SELECT attribute_id FROM known
    WHERE typeof(value) = 'text' AND (
        value = '' OR value != trim(value, char(32, 9, 10, 13, 0x3000))
        OR value GLOB '*[' || char(0xA0, 0x300, 45, 0x36F, 0x1100, 45, 0x11FF, 0x3099, 0x309A) || ']*'
    )
)
FROM typed;

INSERT INTO attribute_text
SELECT attribute_id, 'missing', text FROM attribute, missing_text WHERE NOT remembered;

INSERT INTO attribute_text
WITH logged AS (
    SELECT DISTINCT attribute_id, type, value FROM log_value JOIN attribute_reading USING (attribute_id)
    WHERE type IN ('text', 'mixed') AND typeof(value) = 'text'
        AND (trim(value) GLOB '[-+.0-9]*' OR lower(value) IN ('true', 'false'))
),
alike AS (
    SELECT *, count(*) OVER (PARTITION BY attribute_id, CAST(value AS NUMERIC)) AS spellings
    FROM logged
)
SELECT attribute_id, 'spelling', value FROM alike
WHERE type = 'mixed' OR spellings > 1 OR value != CAST(CAST(value AS INTEGER) AS TEXT);

CREATE TRIGGER attribute_reading_no_update BEFORE UPDATE ON attribute_reading
BEGIN SELECT raise(ABORT, 'attribute_reading is append-only'); END;
CREATE TRIGGER attribute_reading_no_delete BEFORE DELETE ON attribute_reading
BEGIN SELECT raise(ABORT, 'attribute_reading is append-only'); END;
CREATE TRIGGER attribute_text_no_update BEFORE UPDATE ON attribute_text
BEGIN SELECT raise(ABORT, 'attribute_text is append-only'); END;
CREATE TRIGGER attribute_text_no_delete BEFORE DELETE ON attribute_text
BEGIN SELECT raise(ABORT, 'attribute_text is append-only'); END;

-- A missing text that a later log brought is not shown before then.
CREATE VIEW attribute_texts AS
SELECT attribute_id, name AS attribute, role, text
FROM attribute_text JOIN attribute USING (attribute_id)
WHERE role != 'missing' OR text NOT IN (
    SELECT text FROM missing_text JOIN log_fit USING (source_id)
    WHERE last_tick > (SELECT tick FROM horizon)
);
