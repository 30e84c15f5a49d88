-- The paper's criterion. A user's own file takes this one's place: it may read `candidates`,
-- `class_counts` and `gain_ratios`, and gives each candidate a score, of which the largest wins.
SELECT candidate_id, gain_ratio AS score FROM gain_ratios;
