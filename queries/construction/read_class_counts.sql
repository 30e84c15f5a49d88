-- The evidence behind one candidate's gain ratio.
SELECT class, matched, total FROM class_counts WHERE candidate_id = :candidate_id ORDER BY class;
