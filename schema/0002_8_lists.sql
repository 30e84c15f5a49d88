-- The lines of a rule list as a person reads them. The policy itself is in the features.

CREATE TABLE list_line (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('never', 'avoid', 'choose', 'else')),
    feature_id INTEGER NOT NULL REFERENCES feature,  -- of a family, its first member
    family TEXT,
    action_id INTEGER REFERENCES action,  -- NULL for a family, and for a default that draws
    support INTEGER,
    share REAL
) STRICT;

DROP VIEW rule_list;

-- The list in order: prohibitions first, and last the default, whose rule is TRUE. `action` is the
-- one action that a line takes, if there is one. `share` is the part of the examples' visits in
-- which a line narrows the choice. A list of format 1 has no lines but its features, a tier each.
CREATE VIEW rule_list AS
WITH ranked AS (
    SELECT *, row_number() OVER (PARTITION BY feature_id ORDER BY value DESC, action_id) AS place
    FROM policy_values
    WHERE (SELECT learner FROM run) = 'simplified' AND NOT EXISTS (SELECT 1 FROM list_line)
),
lines AS (
    SELECT * FROM list_line
    UNION ALL
    SELECT
        tier, iif(arity, 'choose', 'else'), feature_id, NULL, action_id, support,
        1.0 * support / sum(support) OVER ()
    FROM ranked WHERE place = 1
),
worded AS (
    SELECT
        lines.*, coalesce(family, rule) AS rule, coalesce(action.name, 'ACTION') AS name,
        iif(family IS NULL AND arity = 0, '', ' IF ' || coalesce(family, rule)) AS clause
    FROM lines JOIN feature USING (feature_id) LEFT JOIN action USING (action_id)
)
SELECT
    CAST(position AS INTEGER) AS position, CAST(feature_id AS INTEGER) AS feature_id,
    CAST(rule AS TEXT) AS rule, taken.action, taken.action_name,
    CAST(support AS INTEGER) AS support, CAST(share AS REAL) AS share,
    CAST(CASE kind
        WHEN 'choose' THEN 'IF ' || rule || ' THEN ' || name
        WHEN 'else' THEN iif(position = 1, 'ALWAYS ', 'ELSE ')
            || iif(worded.action_id IS NULL, 'any action, at random', name)
        ELSE upper(kind) || ' ' || name || clause
    END AS TEXT) AS text,
    CAST(family AS TEXT) AS family, CAST(kind AS TEXT) AS kind,
    CAST(iif(kind IN ('avoid', 'never'), name, NULL) AS TEXT) AS avoided
FROM worded
LEFT JOIN actions AS taken ON taken.action_id = worded.action_id AND kind IN ('choose', 'else')
ORDER BY position;
