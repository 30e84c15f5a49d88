-- Families: one rule about each action's own attributes, with one value that its members share.

-- The part of an F value that a family gives. It lasts as long as the F value of the same tick.
CREATE TABLE family_value (
    feature_id INTEGER NOT NULL REFERENCES feature,
    action_id INTEGER NOT NULL REFERENCES action,
    tick ANY NOT NULL,
    family TEXT NOT NULL,  -- its rule, such as 'ACTION_1 = enemy'
    value REAL NOT NULL CHECK (abs(value) < 9e999),
    support INTEGER,  -- of the whole family
    standard_error REAL,
    PRIMARY KEY (feature_id, action_id, tick, family)
) STRICT, WITHOUT ROWID;

-- Finds a draft's families.
CREATE INDEX family_value_by_tick ON family_value (tick);

CREATE VIEW family_members AS
SELECT
    family, feature_id, rule, action_id, action, action_name, member.value, member.support,
    member.standard_error
FROM feature_lives
JOIN family_value AS member USING (feature_id)
JOIN actions USING (action_id)
WHERE live AND member.tick = (
    SELECT max(tick) FROM f_value
    WHERE feature_id = member.feature_id AND action_id = member.action_id
        AND tick <= (SELECT tick FROM policy_horizon)
);
