-- Which live features only just beat their best rival? The margin is in the measure that chose
-- between them: the learner's score if it kept one, and else the gain ratio.
SELECT
    life.feature_id, life.rule, life.gain_ratio, rival.rule AS rival,
    iif(rival.score IS NULL, life.gain_ratio - rival.gain_ratio, birth.score - rival.score)
        AS margin,
    iif(rival.score IS NULL, 'gain ratio', 'score') AS measure
FROM feature_lives AS life
JOIN feature_events AS birth ON birth.event_id = birth_event_id
JOIN event_rivals AS rival ON rival.event_id = birth_event_id
WHERE live AND rank = 1 ORDER BY abs(margin), life.feature_id LIMIT 20;
