-- What the last fit of a log found for a live feature, on fitted and on held-out rows.
SELECT
    action_name, rows, effect, ci95_low, ci95_high, held_out_rows, held_out_effect,
    held_out_ci95_low, held_out_ci95_high
FROM evidence WHERE feature_id = :feature_id ORDER BY action;
