-- The policy as the lines that a person reads. docs/rules.md describes them.
--
-- SQLite compiles a CTE anew for each mention of it, even a materialized one, and mentions multiply
-- along a chain. That is why windows stand here where a second mention would be simpler.

DROP VIEW sampled_choices;

-- The published policy's first choice in a sample of the logged steps. Steps with one state and one
-- mask are a situation. Each has a row without a feature, and one for each live rule that holds.
-- This is the SQL twin of `Policy.greedy`.
CREATE VIEW sampled_choices AS
WITH RECURSIVE published AS MATERIALIZED (
    SELECT
        draft_id, coalesce(lines, 0) AS lines,
        (SELECT count(*) FROM draft_term WHERE draft_id = draft.draft_id) AS terms, (
            SELECT nullif(value, 0) FROM draft_figure
            WHERE draft_id = draft.draft_id AND name = 'resolution'
        ) AS resolution,
        iif(EXISTS (
            SELECT 1 FROM draft_figure WHERE draft_id = draft.draft_id AND name = 'competes'
        ), 'max', combine) AS combine
    FROM run LEFT JOIN published_draft AS draft
),
live AS MATERIALIZED (
    SELECT feature_id, tier, born_tick, forbidden_action_id
    FROM feature_lives WHERE live AND role != 'ban'
),
-- The time goes with steps times rules and terms, so a larger policy gets fewer steps.
span AS MATERIALIZED (
    SELECT
        first_kept_tick AS first,
        (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon)) AS last,
        min(2000, max(50, 50000 / (
            (SELECT count(*) FROM live) + 3 * (SELECT count(*) FROM actions) + terms / 2
        ))) AS size
    FROM run, published
),
parts (part, first, ticks, size) AS (
    SELECT 0, first, last - first + 1, min(size, last - first + 1) FROM span WHERE last NOTNULL
    UNION ALL SELECT part + 1, first, ticks, size FROM parts WHERE part + 1 < size
),
drawn AS (
    -- One step from each equal part of the log. Its place in the part follows the golden ratio, so
    -- the sample cannot fall in step with episodes of one length.
    SELECT first + (part * ticks + part * 40503 % 65536 * ticks / 65536) / size AS tick, 1 AS steps
    FROM parts
    UNION ALL
    -- A rare feature is seen at work in a step from around its birth, which adds to no count.
    SELECT (
        SELECT tick FROM step CROSS JOIN rule_matches USING (state_id)
        WHERE feature_id = live.feature_id AND tick > born_tick - 4 * size
            AND tick <= min(last, max(born_tick, first + 4 * size))
        ORDER BY tick DESC LIMIT 1
    ), 0
    FROM span CROSS JOIN live WHERE forbidden_action_id ISNULL
),
situations AS MATERIALIZED (
    SELECT min(tick) AS situation, state_id, mask, sum(steps) AS steps
    FROM drawn CROSS JOIN step USING (tick) GROUP BY state_id, mask
),
matches AS MATERIALIZED (
    SELECT
        situation, feature_id, tier, forbidden_action_id,
        min(tier) FILTER (WHERE forbidden_action_id ISNULL AND tier > lines)
            OVER (PARTITION BY situation) AS lowest
    FROM published CROSS JOIN situations CROSS JOIN live
    CROSS JOIN rule_matches USING (feature_id, state_id)
),
-- An absent value is 0. That matters in a maximum, and one is kept so that every feature has a row.
f_values AS MATERIALIZED (
    SELECT feature_id, action_id, coalesce(value, 0) AS value
    FROM published CROSS JOIN live CROSS JOIN actions
    LEFT JOIN policy_values USING (feature_id, action_id)
    WHERE forbidden_action_id ISNULL AND (value NOTNULL OR combine = 'max' OR action_id = 0)
),
entries AS (
    SELECT
        situation, steps, action_id, substr(mask, action_id + 1, 1) = '0' AS barred,
        NULL AS tier, NULL AS of_lines, NULL AS of_feature,
        iif(EXISTS (SELECT 1 FROM q_values WHERE state_id = situations.state_id), (
            SELECT total(contribution) FROM q_values
            WHERE state_id = situations.state_id AND action_id = actions.action_id
        ), NULL) AS of_table
    FROM situations CROSS JOIN actions
    UNION ALL
    SELECT
        situation, NULL, coalesce(forbidden_action_id, action_id), forbidden_action_id NOTNULL,
        lowest, NULL, value, NULL
    FROM matches LEFT JOIN f_values USING (feature_id)
    WHERE tier = lowest OR forbidden_action_id NOTNULL
    UNION ALL
    -- A line outweighs all the later ones together, of which a float holds the next 52.
    SELECT situation, NULL, action_id, 0, NULL, sign(value) * pow(0.5, tier), NULL, NULL
    FROM published CROSS JOIN matches JOIN f_values USING (feature_id) WHERE tier <= lines
    UNION ALL
    SELECT situation, NULL, action_id, 0, lines + 1, NULL, value, NULL
    FROM published CROSS JOIN situations CROSS JOIN draft_scores USING (draft_id, state_id)
    WHERE terms > 0
),
combined AS (
    SELECT
        situation, max(steps) AS steps, action_id, max(barred) AS barred, max(of_table) AS of_table,
        total(of_lines) AS of_lines, published.combine,
        CASE
            WHEN resolution NOTNULL THEN floor(total(of_feature) / resolution + 0.5) * resolution
            ELSE iif(published.combine = 'sum', total(of_feature), max(of_feature))
        END AS of_features,
        table_tier - min(min(tier)) OVER (PARTITION BY situation) AS tiers_behind
    FROM run CROSS JOIN published CROSS JOIN entries GROUP BY situation, action_id
),
-- Of the actions that the lines leave, the lowest tier with a feature or a Q-table row decides.
ranked AS (
    SELECT
        situation, steps, action_id, of_table NOTNULL AND tiers_behind ISNULL AS table_alone,
        row_number() OVER (PARTITION BY situation ORDER BY of_lines DESC, CASE
            WHEN of_table ISNULL OR tiers_behind > 0 THEN of_features
            WHEN tiers_behind IS NOT 0 THEN of_table
            ELSE iif(combine = 'sum', of_features + of_table, max(of_features, of_table))
        END DESC, action_id) AS place,
        row_number() OVER (
            PARTITION BY situation ORDER BY of_lines DESC, of_features DESC, action_id
        ) AS by_rules
    FROM combined WHERE NOT barred
),
-- A window hands each match its situation's choice. For a join, SQLite may build no index.
handed AS (
    SELECT
        situation, feature_id, max(steps) OVER alike AS steps,
        max(action_id) OVER alike AS action_id, max(by_table) OVER alike AS by_table
    FROM (
        SELECT
            situation, NULL AS feature_id, steps, action_id, table_alone OR by_rules > 1 AS by_table
        FROM ranked WHERE place = 1
        UNION ALL SELECT situation, feature_id, NULL, NULL, NULL FROM matches
    )
    WINDOW alike AS (PARTITION BY situation)
)
SELECT
    CAST(situation AS INTEGER) AS tick, CAST(steps AS INTEGER) AS steps,
    CAST(feature_id AS INTEGER) AS feature_id, CAST(action_id AS INTEGER) AS action_id,
    CAST(by_table AS INTEGER) AS by_table
FROM handed WHERE action_id NOTNULL;

-- How a policy's text names each action. This is the SQL twin of `action_text`.
CREATE VIEW action_words AS
SELECT action_id, CAST(iif(
    NOT (vector AND name IS value) AND (
        name GLOB '*[,:#''"' || char(1) || '-' || char(31) || ']*' OR name != trim(name) OR name = ''
        OR upper(name) = 'ACTION' OR ' ' || name || ' ' LIKE '% IF %'
        OR ' ' || name || ' ' LIKE '% THEN %' OR ' ' || name || ' ' LIKE '% IN %'
    ), quote(name), name
) AS TEXT) AS word
FROM actions JOIN action USING (action_id);

-- The published draft's entries. Each has its feature, or for a family the first member, and the
-- name of the actions that it is about, with the id if that is one action.
CREATE VIEW published_entries AS
WITH live AS MATERIALIZED (
    SELECT min(feature_id) AS feature_id, rule, tier FROM feature_lives
    WHERE live AND role = 'value' GROUP BY rule, tier
)
SELECT
    published.kind AS policy, position, entry.kind, text, entry.rule,
    CAST(feature_id AS INTEGER) AS feature_id,
    CAST(iif(is_family, entry.rule, NULL) AS TEXT) AS family,
    CAST(iif(is_family, 'ACTION', contrast) AS TEXT) AS name,
    CAST((SELECT action_id FROM action WHERE name = contrast AND NOT is_family) AS INTEGER)
        AS action_id,
    effect, standard_error, support, CAST(round(share, 12) AS REAL) AS share
FROM published_draft AS published
CROSS JOIN draft_entries AS entry USING (draft_id)
LEFT JOIN live ON live.tier = entry.tier AND entry.kind != 'slope' AND live.rule = coalesce((
    SELECT rule FROM draft_member JOIN feature USING (feature_id)
    WHERE draft_id = entry.draft_id AND position = entry.position ORDER BY action_id LIMIT 1
), entry.rule);

DROP VIEW rule_list;

-- A short policy or an older list, in order. `action` is the one action that a line takes, if there
-- is one. `share` is the part of the visits in which a line narrows the choice. A list of format 2
-- has its lines in `list_line`, a later one only its prohibitions, and one of format 1 has none but
-- its features, a tier each.
CREATE VIEW rule_list AS
WITH ranked AS (
    SELECT *, row_number() OVER (PARTITION BY feature_id ORDER BY value DESC, action_id) AS place
    FROM policy_values
    WHERE (SELECT learner FROM run) = 'simplified' AND NOT EXISTS (SELECT 1 FROM list_line)
        AND NOT EXISTS (SELECT 1 FROM draft)
),
lines AS (
    SELECT * FROM list_line
    UNION ALL
    SELECT
        tier, iif(arity, 'choose', 'else'), feature_id, NULL, action_id, support,
        1.0 * support / sum(support) OVER ()
    FROM ranked WHERE place = 1
),
worded AS (
    SELECT
        lines.*, coalesce(family, rule) AS rule, coalesce(action.name, 'ACTION') AS name,
        coalesce(word, 'ACTION') AS word,
        iif(family IS NULL AND arity = 0, '', ' IF ' || coalesce(family, rule)) AS clause
    FROM lines JOIN feature USING (feature_id) LEFT JOIN action USING (action_id)
    LEFT JOIN action_words USING (action_id)
),
-- Prohibitions are the part 1, a policy's own lines the part 2, and cautions the part 3.
parts AS (
    SELECT
        iif(kind = 'never', 1, 2) AS part, position, kind, feature_id, family, action_id, support,
        share, rule, name,
        CASE kind
            WHEN 'choose' THEN 'IF ' || rule || ' THEN ' || word
            WHEN 'else' THEN iif(position = 1, 'ALWAYS ', 'ELSE ')
                || iif(action_id IS NULL, 'any action, at random', word)
            ELSE upper(kind) || ' ' || word || clause
        END AS text
    FROM worded
    UNION ALL
    SELECT
        2, position, iif(kind = 'slope', 'score', kind), feature_id, family, action_id, support,
        share, rule, name, text
    FROM published_entries WHERE policy = 'short'
    UNION ALL
    SELECT
        iif(rows IS NULL, 1, 3), feature_id, 'never', feature_id, NULL, NULL, NULL, NULL, rule,
        action_name, 'NEVER ' || word || iif(rule = 'TRUE', '', ' IF ' || rule)
    FROM published_draft CROSS JOIN prohibitions LEFT JOIN caution USING (feature_id)
    JOIN action_words ON action_id = (SELECT action_id FROM action WHERE name = action_name)
    WHERE kind = 'short' AND NOT EXISTS (SELECT 1 FROM list_line)
)
SELECT
    CAST(row_number() OVER (ORDER BY part, position) AS INTEGER) AS position,
    CAST(feature_id AS INTEGER) AS feature_id, CAST(rule AS TEXT) AS rule, taken.action,
    taken.action_name, CAST(support AS INTEGER) AS support, CAST(share AS REAL) AS share,
    CAST(text AS TEXT) AS text, CAST(family AS TEXT) AS family, CAST(kind AS TEXT) AS kind,
    CAST(iif(kind IN ('avoid', 'never'), name, NULL) AS TEXT) AS avoided
FROM parts
LEFT JOIN actions AS taken ON taken.action_id = parts.action_id AND kind IN ('choose', 'else')
ORDER BY 1;

DROP VIEW rules;

-- A row for each line of the policy's text, but for the rows of a Q table. A draft has its own lines.
-- Any other policy is a scorecard, with a line for each feature or family.
CREATE VIEW rules AS
WITH sampled AS MATERIALIZED (SELECT * FROM sampled_choices),
published AS MATERIALIZED (
    SELECT
        kind AS policy, draft_id, sampled, combine,
        kind ISNULL AND learner != 'simplified' AS is_scorecard,
        iif(kind = 'model', (SELECT max(draft_id) FROM drafts WHERE kind = 'short'), NULL)
            AS nearest_id,
        (
            SELECT value FROM parameter WHERE name = 'temperature'
                AND tick <= (SELECT tick FROM policy_horizon) ORDER BY tick DESC LIMIT 1
        ) AS temperature,
        (
            SELECT value FROM parameter WHERE name = 'epsilon'
                AND tick <= (SELECT tick FROM policy_horizon) ORDER BY tick DESC LIMIT 1
        ) AS epsilon
    FROM run, published_policy AS policy
),
words AS MATERIALIZED (SELECT * FROM action_words),
effects AS MATERIALIZED (SELECT effect.* FROM published, feature_effects AS effect WHERE is_scorecard),
members AS MATERIALIZED (SELECT member.* FROM published, family_members AS member WHERE is_scorecard),
-- What a feature gives each action beyond its families. In a sum, one without an effect has no line.
own AS (
    SELECT feature_id, action_id, whole.value - coalesce(shared.value, 0) AS value
    FROM published CROSS JOIN policy_values AS whole
    LEFT JOIN (SELECT feature_id, action_id, sum(value) AS value FROM members GROUP BY 1, 2) AS shared
        USING (feature_id, action_id)
    WHERE is_scorecard AND (combine = 'max' OR (
        feature_id IN (SELECT feature_id FROM effects)
        AND abs(whole.value - coalesce(shared.value, 0)) > 1e-9 * abs(whole.value)
    ))
),
-- A value has six digits, or all of them where that would make two different values equal.
numerals AS (
    SELECT feature_id, action_id, word || ': ' || iif(
        min(value) OVER alike = max(value) OVER alike, printf('%+.6g', value), printf('%+!.17g', value)
    ) AS term
    FROM own JOIN words USING (action_id) WINDOW alike AS (PARTITION BY printf('%+.6g', value))
    ORDER BY feature_id, action_id
),
terms AS (SELECT feature_id, group_concat(term, ', ') AS terms FROM numerals GROUP BY feature_id),
subjects AS (
    SELECT feature_id, min(action_id) AS action_id, effect, standard_error
    FROM effects WHERE is_subject GROUP BY feature_id
),
tallies AS (
    SELECT
        feature_id, total(steps) AS steps, total(steps * is_subject) AS chosen,
        total(steps * by_table * (is_subject != (effect > 0))) AS overruled
    FROM sampled LEFT JOIN effects USING (feature_id, action_id) GROUP BY feature_id
),
-- A family says nothing about a situation in which it holds for every action.
family_situations AS (
    SELECT
        family, steps, by_table, max(members.action_id = sampled.action_id) AS is_taken,
        steps * (count(*) < (SELECT count(*) FROM words)) AS telling
    FROM sampled JOIN members USING (feature_id) GROUP BY family, tick
),
scores AS MATERIALIZED (
    SELECT
        feature_id, NULL AS family, rule, terms, action_name, effect, standard_error,
        coalesce(steps, 0) AS steps, steps AS telling, chosen / steps AS chosen, overruled
    FROM terms JOIN feature USING (feature_id) LEFT JOIN subjects USING (feature_id)
    LEFT JOIN actions USING (action_id) LEFT JOIN tallies USING (feature_id)
    UNION ALL
    SELECT
        NULL, family, family, printf('ACTION: %+.6g', value), NULL, value, standard_error,
        total(steps), total(telling), total(telling * is_taken) / total(telling),
        total(telling * by_table * (is_taken != (value > 0)))
    FROM (SELECT * FROM members WHERE value != 0 GROUP BY family)
    LEFT JOIN family_situations USING (family) GROUP BY family
),
-- The lines of the published short policy, or of the newest one while a model is published.
drafted AS (
    SELECT position, kind, text, rule, feature_id, family, name, action_id, effect, standard_error, share
    FROM published_entries WHERE policy = 'short'
    UNION ALL
    SELECT
        position, kind, text, rule, NULL, iif(is_family, rule, NULL), contrast,
        (SELECT action_id FROM action WHERE name = contrast AND NOT is_family), effect,
        standard_error, round(share, 12)
    FROM published JOIN draft_entry ON draft_entry.draft_id = nearest_id
),
-- The parts in order: a model's heading, prohibitions, the policy, the Q table, cautions.
lines (
    part, turn, text, kind, action_name, rule, feature_id, family, effect, standard_error, steps,
    share, stake, first_choice, table_share
) AS (
    SELECT
        0, NULL, 'The model decides, because no short policy came within 2% of it. '
            || 'The nearest one follows. ' || coalesce((
                SELECT printf(
                    'In their contest its mean %s was %.4g, against %.4g for the model.',
                    measure, score, coalesce((
                        SELECT score FROM contests WHERE tick = short.tick AND promoted
                    ), holder_score)
                )
                FROM contests AS short WHERE draft_id = nearest_id AND score NOTNULL
            ), printf('By the model''s account it loses %.3g a step.', (
                SELECT value FROM draft_figure WHERE draft_id = nearest_id AND name = 'loss'
            ))),
        'model', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM published WHERE policy = 'model'
    UNION ALL
    SELECT
        2, position, text,
        CASE kind WHEN 'choose' THEN 'prefer' WHEN 'else' THEN 'default' WHEN 'slope' THEN 'score'
            ELSE kind END,
        iif(action_id NOTNULL, name, NULL), rule, iif(family ISNULL, feature_id, NULL), family,
        effect, standard_error, NULL, share, NULL, NULL, NULL
    FROM drafted
    UNION ALL
    SELECT
        2, 0, 'ALWAYS ' || CASE
            WHEN NOT sampled THEN 'the highest score'
            WHEN temperature > 0 THEN printf(
                'a draw, in which each %.9g points double the chance', temperature * ln(2)
            )
            ELSE 'a draw among the highest scores'
        END || iif(combine = 'max' AND has_terms, ', with each term by itself', '')
        || iif(sampled AND epsilon > 0, printf(', but any action with the chance %.9g', epsilon), '')
        || ':',
        'default', NULL, 'TRUE', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM published, (
        SELECT EXISTS (SELECT 1 FROM own) OR EXISTS (SELECT 1 FROM members WHERE value != 0) AS has_terms
    )
    WHERE is_scorecard AND (has_terms OR EXISTS (SELECT 1 FROM q_values WHERE contribution != 0))
    UNION ALL
    SELECT
        2, 1 + (rule != 'TRUE'), terms || iif(rule = 'TRUE', '', ' IF ' || rule), 'score',
        action_name, rule, feature_id, family, effect, standard_error, steps, NULL,
        iif(rule = 'TRUE', NULL, abs(effect) * telling), round(chosen, 4), overruled / steps
    FROM scores
    UNION ALL
    SELECT
        iif(kind = 'never', 1, 2), position, text,
        CASE kind WHEN 'choose' THEN 'prefer' WHEN 'else' THEN 'default' ELSE kind END,
        iif(family ISNULL, coalesce(action_name, avoided), NULL), rule,
        iif(family ISNULL, feature_id, NULL), family, NULL, NULL, NULL, share, NULL, NULL, NULL
    FROM published CROSS JOIN rule_list
    WHERE policy ISNULL OR (kind = 'never' AND EXISTS (SELECT 1 FROM list_line))
    UNION ALL
    SELECT
        iif(rows ISNULL, 1, 5), feature_id,
        'NEVER ' || word || iif(rule = 'TRUE', '', ' IF ' || rule) || iif(
            rows ISNULL, '', printf('  # the log tried it in %,d of %,d such rows', action_rows, rows)
        ),
        iif(rows ISNULL, 'never', 'caution'), action_name, rule, feature_id, NULL, NULL, NULL,
        coalesce(steps, 0.0), NULL, NULL, NULL, NULL
    FROM prohibitions LEFT JOIN caution USING (feature_id)
    JOIN words ON action_id = (SELECT action_id FROM action WHERE name = action_name)
    LEFT JOIN (SELECT feature_id, total(steps) AS steps FROM sampled GROUP BY 1) USING (feature_id)
    WHERE NOT EXISTS (SELECT 1 FROM list_line)  -- A list has them among its own lines.
    UNION ALL
    SELECT
        4, NULL, 'The Q table has a term for each of some single states.', 'table', NULL, NULL, NULL,
        NULL, NULL, NULL, steps, NULL, NULL, NULL, NULL
    FROM published, (SELECT total(steps) AS steps FROM sampled WHERE feature_id ISNULL AND by_table)
    WHERE steps > 0 AND policy IS NOT 'model'
)
SELECT
    CAST(row_number() OVER (
        ORDER BY part, turn, stake DESC, abs(effect) DESC, steps DESC, feature_id, family
    ) AS INTEGER) AS position,
    CAST(text AS TEXT) AS text, CAST(kind AS TEXT) AS kind, CAST(action_name AS TEXT) AS action_name,
    CAST(rule AS TEXT) AS rule, CAST(feature_id AS INTEGER) AS feature_id,
    CAST(family AS TEXT) AS family, CAST(effect AS REAL) AS effect,
    CAST(standard_error AS REAL) AS standard_error,
    CAST(coalesce(share, steps / all_steps) AS REAL) AS share,
    CAST(coalesce(abs(effect) * share, stake / all_steps) AS REAL) AS importance,
    CAST(CASE
        WHEN kind = 'never' THEN 'given'
        WHEN kind = 'caution' THEN 'untried'
        WHEN standard_error ISNULL THEN 'unmeasured'
        WHEN abs(effect) >= 4 * standard_error THEN 'sure'
        WHEN abs(effect) >= 2 * standard_error THEN 'likely'
        ELSE 'unsure'
    END AS TEXT) AS sureness,
    CAST(first_choice AS REAL) AS first_choice, CAST(table_share AS REAL) AS table_share
FROM lines, (SELECT total(steps) AS all_steps FROM sampled WHERE feature_id ISNULL)
ORDER BY 1;
