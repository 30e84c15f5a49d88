-- The IF-THEN list, in order.
SELECT position, rule, action_name, share FROM rule_list;
