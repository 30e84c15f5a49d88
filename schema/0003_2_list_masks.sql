-- A rule list has no steps, so it keeps the masks that its original knew of its commonest
-- observations. `list_role` has the actions that every mask allowed, and those that any did.

CREATE TABLE list_mask (
    position INTEGER PRIMARY KEY,
    digest INTEGER NOT NULL,  -- as in `state`
    mask TEXT NOT NULL
) STRICT;
