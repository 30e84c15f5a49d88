-- Which live features only just beat their best rival?
SELECT
    life.feature_id, life.rule, life.gain_ratio, rival.rule AS rival,
    life.gain_ratio - rival.gain_ratio AS margin
FROM feature_lives AS life JOIN event_rivals AS rival ON event_id = birth_event_id
WHERE live AND rank = 1 ORDER BY abs(margin), life.feature_id LIMIT 20;
