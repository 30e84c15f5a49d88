-- name: list_recent_situations
-- The states and masks in which the last :window steps chose, or left a choice to be made.
WITH recent AS MATERIALIZED (SELECT * FROM step ORDER BY tick DESC LIMIT :window)
SELECT state_id, nullif(mask, '') AS mask FROM recent
UNION
SELECT next_state_id, nullif(next_mask, '') FROM recent WHERE ending != 1;

-- name: list_restrictions
-- The prohibitions and bans in force, oldest first. A ban forbids no action. A caution is a
-- prohibition that a log's lack of support made, and that later steps may lift.
SELECT
    feature_id, forbidden_action_id AS action_id,
    iif(feature_id IN (SELECT feature_id FROM caution), 'caution', role) AS kind
FROM feature_lives
WHERE live AND role != 'value' ORDER BY feature_id;

-- name: read_rule_text
-- The text of a feature's rule, whether it is live or not.
SELECT rule FROM feature WHERE feature_id = :feature_id;

-- name: read_change
-- The settings that one command changed, each as JSON, and its reason.
SELECT name, new_value, reason FROM setting_change WHERE command_id = :id ORDER BY change_id;

-- name: find_place_of_change
-- The id of the next change of settings, and the last of the other things that were done.
SELECT
    (SELECT coalesce(max(command_id), 0) + 1 FROM setting_change) AS command_id,
    (SELECT coalesce(max(steering_id), 0) FROM steering) AS steering_id,
    (SELECT coalesce(max(log_event_id), 0) FROM log_event) AS log_event_id;
