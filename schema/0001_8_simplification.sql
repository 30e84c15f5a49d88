-- What `simplify` keeps in the file that it writes. In any other file these tables are empty.

CREATE TABLE simplification_figure (
    position INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    value ANY
) STRICT;

-- The situations that the list was fitted to, and what each action is worth there to the original.
CREATE TABLE simplification_example (
    example INTEGER NOT NULL,
    action_id INTEGER NOT NULL REFERENCES action,
    state_id INTEGER NOT NULL REFERENCES state,
    visits INTEGER NOT NULL CHECK (visits >= 1),
    worth REAL NOT NULL CHECK (abs(worth) < 9e999),
    PRIMARY KEY (example, action_id)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER simplification_example_no_update BEFORE UPDATE ON simplification_example
BEGIN SELECT raise(ABORT, 'simplification_example is append-only'); END;
CREATE TRIGGER simplification_example_no_delete BEFORE DELETE ON simplification_example
BEGIN SELECT raise(ABORT, 'simplification_example is append-only'); END;

CREATE VIEW simplification AS SELECT name, value FROM simplification_figure ORDER BY position;

CREATE VIEW simplification_examples AS
SELECT example, state_id, visits, action, action_name, worth
FROM simplification_example JOIN actions USING (action_id);

-- The IF-THEN list in order. The last rule, TRUE, is the default. `share` is the part of the
-- examples' visits that a rule decides.
CREATE VIEW rule_list AS
WITH ranked AS (
    SELECT *, row_number() OVER (PARTITION BY feature_id ORDER BY value DESC, action_id) AS place
    FROM policy_values WHERE (SELECT learner FROM run) = 'simplified'
)
SELECT
    tier AS position, feature_id, rule, action, action_name, support,
    1.0 * support / sum(support) OVER () AS share
FROM ranked WHERE place = 1 ORDER BY tier;
