-- Make way for the examples of a new residual.
DELETE FROM blocks;
DELETE FROM examples;
DELETE FROM example_numbers;
DELETE FROM value_sets;
DELETE FROM tests;
DELETE FROM test_sets;
DELETE FROM rule_sets;
