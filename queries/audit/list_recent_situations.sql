-- The states and masks in which the last :window steps chose, or left a choice to be made.
WITH recent AS MATERIALIZED (SELECT * FROM step ORDER BY tick DESC LIMIT :window)
SELECT state_id, nullif(mask, '') FROM recent
UNION
SELECT next_state_id, nullif(next_mask, '') FROM recent WHERE ending != 1;
