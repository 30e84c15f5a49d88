-- The model behind the published policy, and the SQL twin of `Scorecard`.

-- What a draft's input is in a state. It is worked out as it runs, as are the values below.
CREATE VIEW draft_inputs AS
SELECT draft_id, input, state_id, CAST(iif(attribute_id IS NULL, EXISTS (
    SELECT 1 FROM rule_matches WHERE feature_id = draft_input.feature_id AND state_id = state.state_id
), max(low, min(high, coalesce((
    SELECT value FROM state_value
    WHERE state_id = state.state_id AND attribute_id = draft_input.attribute_id
) / iif(divisor_id IS NULL, 1, (
    SELECT CAST(value AS REAL) FROM state_value
    WHERE state_id = state.state_id AND attribute_id = draft_input.divisor_id
)), usual)))) AS REAL) AS value
FROM draft_input, state
WHERE (SELECT tick FROM draft WHERE draft_id = draft_input.draft_id) <= (SELECT tick FROM horizon);

-- What a draft's terms add to each action. A state's sums pass through JSON so that
-- they are worked out once for all its actions. That keeps 15 digits, and no infinity.
CREATE VIEW draft_scores AS
SELECT
    draft_id, state_id, CAST(score.key AS INTEGER) AS action_id, CAST(score.value AS REAL) AS value
FROM drafts AS draft CROSS JOIN state CROSS JOIN json_each((
    SELECT json_group_object(CAST(action_id AS TEXT), max(-1e308, min(1e308, value)))
    FROM (
        SELECT action_id, total(value) AS value FROM (
            SELECT action_id, 0 AS value FROM action
            UNION ALL
            SELECT action_id, factor * amount FROM (
                SELECT contrast, total(weight * value) AS amount FROM (
                    SELECT input AS source, value FROM draft_inputs
                    WHERE draft_id = draft.draft_id AND state_id = state.state_id
                    UNION ALL
                    SELECT wave, cos(phase + total(frequency * value))
                    FROM draft_wave CROSS JOIN draft_inputs USING (draft_id, input)
                    WHERE draft_id = draft.draft_id AND state_id = state.state_id GROUP BY wave
                )
                CROSS JOIN draft_term USING (source)
                WHERE draft_id = draft.draft_id AND contrast IN (
                    SELECT contrast FROM draft_contrast WHERE draft_id = draft.draft_id
                )
                GROUP BY contrast
            )
            CROSS JOIN draft_contrast USING (contrast) WHERE draft_id = draft.draft_id
        )
        GROUP BY action_id
    )
)) AS score
WHERE EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
    OR NOT EXISTS (SELECT 1 FROM attribute);

-- The model's estimates: its terms, its features and its Q table. Filter it by state_id.
CREATE VIEW model_values AS
SELECT state_id, action, action_name, CAST(score.value + (
    SELECT total(value) FROM draft_member CROSS JOIN rule_matches USING (feature_id)
    WHERE draft_id = score.draft_id AND action_id = score.action_id AND state_id = score.state_id
) + (
    SELECT total(value) FROM draft_cell
    WHERE draft_id = score.draft_id AND action_id = score.action_id AND state_id = score.state_id
) AS REAL) AS value, action_id
FROM draft_scores AS score CROSS JOIN actions USING (action_id)
WHERE draft_id = (SELECT model_id FROM published_draft);

-- The model's weights. Each adds weight * its term * its contrast's factor to an action's value.
-- A feature that values all actions alike is an indicator.
CREATE VIEW model_terms AS
WITH inputs AS (
    SELECT input, coalesce(name, rule) AS text, iif(name IS NULL, 'indicator', 'slope') AS kind
    FROM draft_input LEFT JOIN attribute USING (attribute_id) LEFT JOIN feature USING (feature_id)
    WHERE draft_id = (SELECT model_id FROM published_draft)
),
sources AS (
    SELECT * FROM inputs
    UNION ALL
    SELECT wave, printf(
        'cos(%.6g%s)', phase, group_concat(printf(' %+.6g * (%s)', frequency, text), '')
    ), 'wave'
    FROM draft_wave JOIN inputs USING (input)
    WHERE draft_id = (SELECT model_id FROM published_draft) GROUP BY wave
),
terms (kind, term, contrast, weight) AS (
    SELECT 'feature', rule, contrast, effect FROM draft_entry
    WHERE draft_id = (SELECT model_id FROM published_draft) AND kind = 'score'
    UNION ALL
    SELECT kind, text, (
        SELECT name FROM draft_contrast WHERE draft_id = term.draft_id AND contrast = term.contrast
    ), weight
    FROM draft_term AS term JOIN sources ON input = source
    WHERE draft_id = (SELECT model_id FROM published_draft)
)
SELECT
    CAST(kind AS TEXT) AS kind, CAST(term AS TEXT) AS term, CAST(contrast AS TEXT) AS contrast,
    CAST(weight AS REAL) AS weight
FROM terms;

-- The model's variances, and the shrinkage of each group of its terms.
CREATE VIEW model_figures AS
SELECT name, value FROM draft_figure WHERE draft_id = (SELECT model_id FROM published_draft);

DROP VIEW baseline_rules;

-- Every baseline has the rule TRUE, so this table tells when the published one was written. Only
-- the drafts of format 2 have one.
CREATE VIEW baseline_rules AS
SELECT feature_id AS rule_id, rule, value, CAST(tick AS NUMERIC) AS tick
FROM baseline_rule JOIN feature USING (feature_id)
WHERE tick = (SELECT max(tick) FROM baseline_rule WHERE tick <= (SELECT tick FROM policy_horizon))
    AND (SELECT draft_id FROM published_draft) IS NULL;

DROP VIEW baseline_values;

-- How good each logged state is: the mean of the model's values, or the baseline of format 2.
-- Filter it by state_id.
CREATE VIEW baseline_values AS
SELECT state_id, CAST((
    SELECT coalesce(avg(value), 0) FROM model_values WHERE state_id = state.state_id
) + (
    SELECT total(value) FROM baseline_rules CROSS JOIN rule_matches
    WHERE feature_id = rule_id AND rule_matches.state_id = state.state_id
) + (
    SELECT total(weight * cos(angle)) FROM (
        SELECT weight, phase + total(frequency * (value - centre) / spread) AS angle
        FROM baseline_waves JOIN state_value USING (attribute_id)
        WHERE state_value.state_id = state.state_id GROUP BY wave
    )
) AS REAL) AS value
FROM state
WHERE EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
    OR NOT EXISTS (SELECT 1 FROM attribute);
