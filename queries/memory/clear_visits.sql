-- Make room for the visits as a changed automaton sees them.
DELETE FROM visits;
DELETE FROM answer_counts;
DELETE FROM question_counts;
