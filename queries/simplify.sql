-- name: read_figures
-- How the list compares with the policy that it was made from.
SELECT name, value FROM simplification;
