-- Make way for the candidates of other parents.
DELETE FROM parents;
DELETE FROM parent_totals;
DELETE FROM extensions;
DELETE FROM class_counts;
