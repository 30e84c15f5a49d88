-- name: list_rules
-- The IF-THEN list, in order.
SELECT position, rule, action_name, share FROM rule_list;

-- name: read_figures
-- How the list compares with the policy that it was made from.
SELECT name, value FROM simplification;
