-- The effects with their evidence: the baseline first, then the features that move the most reward.
SELECT
    feature_id, rule, action_name AS action, rows, effect, ci95_low, ci95_high,
    held_out_rows, held_out_effect
FROM evidence
WHERE effect != 0 OR rule = 'TRUE'
ORDER BY
    rule != 'TRUE', sum(abs(effect) * rows) OVER (PARTITION BY feature_id) DESC, feature_id,
    effect DESC, action_name;
