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
        ) AS resolution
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
    FROM run CROSS JOIN live CROSS JOIN actions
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
        total(of_lines) AS of_lines, combine,
        CASE
            WHEN resolution NOTNULL THEN floor(total(of_feature) / resolution + 0.5) * resolution
            ELSE iif(combine = 'sum', total(of_feature), max(of_feature))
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
        iif(family IS NULL AND arity = 0, '', ' IF ' || coalesce(family, rule)) AS clause
    FROM lines JOIN feature USING (feature_id) LEFT JOIN action USING (action_id)
),
-- Prohibitions are the part 1, a policy's own lines the part 2, and cautions the part 3.
parts AS (
    SELECT
        iif(kind = 'never', 1, 2) AS part, position, kind, feature_id, family, action_id, support,
        share, rule, name,
        CASE kind
            WHEN 'choose' THEN 'IF ' || rule || ' THEN ' || name
            WHEN 'else' THEN iif(position = 1, 'ALWAYS ', 'ELSE ')
                || iif(action_id IS NULL, 'any action, at random', name)
            ELSE upper(kind) || ' ' || name || clause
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
        action_name, 'NEVER ' || action_name || iif(rule = 'TRUE', '', ' IF ' || rule)
    FROM published_draft CROSS JOIN prohibitions LEFT JOIN caution USING (feature_id)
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

-- A row for each line that a person reads. A draft has its own entries. Any other policy has a
-- sentence for each feature, which is worded by what the whole policy does where the rule holds.
CREATE VIEW rules AS
WITH sampled AS MATERIALIZED (SELECT * FROM sampled_choices),
published AS MATERIALIZED (SELECT (SELECT kind FROM published_draft) AS policy),
effects AS MATERIALIZED (SELECT * FROM feature_effects),
members AS MATERIALIZED (SELECT * FROM family_members),
speaking AS MATERIALIZED (
    SELECT feature_id FROM effects JOIN feature USING (feature_id) WHERE arity > 0
    UNION SELECT feature_id FROM members
),
-- A situation of no steps weighs next to nothing, and so counts only where there is no other.
marked AS (
    SELECT *, steps * 1000000 + 1 AS weight,
        total(feature_id IN speaking) OVER (PARTITION BY tick) = 0 AS is_uncovered
    FROM sampled
),
-- The rule TRUE is judged where no other rule holds, if there is such a place.
tallies AS MATERIALIZED (
    SELECT
        feature_id, action_id, is_uncovered, sum(steps) AS steps, sum(weight) AS weight,
        sum(steps * by_table) AS table_steps,
        max(is_uncovered) OVER (PARTITION BY feature_id) AS has_uncovered
    FROM marked GROUP BY feature_id, action_id, is_uncovered
),
placed AS (
    SELECT
        effects.*, action_name, steps, weight, table_steps, has_uncovered,
        row_number() OVER (
            PARTITION BY effects.feature_id
            ORDER BY weight DESC, is_subject = (effect > 0) DESC, effects.action_id
        ) AS place,
        max(is_subject AND weight NOTNULL) OVER (PARTITION BY effects.feature_id) AS is_ever_taken
    FROM effects JOIN actions USING (action_id)
    LEFT JOIN tallies ON tallies.feature_id = effects.feature_id
        AND tallies.action_id = effects.action_id AND is_uncovered = has_uncovered
),
-- Of the actions that a feature speaks for, it names those that the policy takes.
named AS (
    SELECT
        *, iif(
            is_subject AND (effect < 0 OR weight NOTNULL OR NOT is_ever_taken),
            sum(is_subject) OVER so_far, NULL
        ) AS turn,
        group_concat(action_name, ' or ') FILTER (WHERE is_subject) OVER so_far AS names_so_far
    FROM placed WINDOW so_far AS (PARTITION BY feature_id ORDER BY place)
),
-- A family says nothing about a situation in which it holds for every action.
family_situations AS (
    SELECT
        family, steps, by_table, max(members.action_id = sampled.action_id) AS is_taken,
        (steps * 1000000 + 1) * (count(*) < (SELECT count(*) FROM actions)) AS weight
    FROM sampled JOIN members USING (feature_id) GROUP BY family, tick
),
measured AS (
    SELECT
        feature_id, NULL AS family, rule, arity = 0 AS is_default, effect, standard_error,
        total(steps) AS steps, total(table_steps * (is_subject != (effect > 0))) AS overruled,
        total(weight) AS weight,
        total(weight * is_subject) / sum(weight) AS chosen, max(is_subject AND place = 1) AS is_usual,
        max(action_name) FILTER (WHERE place = 1) AS usual_name, max(steps) AS usual_steps,
        max(action_name) FILTER (WHERE turn = 1) AS action_name,
        max(names_so_far) FILTER (WHERE turn <= 4)
            || iif(max(turn) > 4, printf(' or %d more', max(turn) - 4), '') AS subject,
        CASE
            WHEN arity > 0 THEN ' where ' || rule
            WHEN NOT EXISTS (SELECT 1 FROM speaking) THEN ' everywhere'
            WHEN max(has_uncovered) THEN ' where no other rule holds'
            ELSE ', other things being equal'
        END AS scope
    FROM named JOIN feature USING (feature_id) GROUP BY feature_id
    UNION ALL
    SELECT
        NULL, family, family, 0, value, standard_error, total(steps),
        total(steps * (by_table AND weight AND is_taken != (value > 0))),
        total(weight), total(weight * is_taken) / sum(weight),
        2 * sum(weight * is_taken) >= sum(weight), NULL, NULL, NULL, 'an action',
        ' where ' || family
    FROM (SELECT * FROM members WHERE value != 0 GROUP BY family)
    LEFT JOIN family_situations USING (family) GROUP BY family
),
judged AS (
    SELECT *, CASE
        WHEN chosen ISNULL THEN 'rare'
        WHEN effect > 0 AND is_usual THEN 'prefer'
        WHEN effect < 0 AND NOT is_usual THEN 'avoid'
        WHEN chosen = (effect < 0) THEN 'weaken'
        ELSE 'lean'
    END AS kind
    FROM measured
),
-- The parts in order: a model's heading, prohibitions, rules, the default, the Q table, cautions.
lines AS (
    SELECT
        2 + is_default AS part, NULL AS turn,
        CASE
            WHEN kind = 'prefer' THEN printf('Prefer %s%s.', subject, scope)
            WHEN kind = 'avoid' AND usual_steps >= max(10, 0.9 * steps)
                THEN printf('Avoid %s%s, and prefer %s.', subject, scope, usual_name)
            WHEN kind = 'avoid' THEN printf('Avoid %s%s.', subject, scope)
            WHEN kind = 'rare' THEN printf(
                'Give %s %s weight%s; no sampled step shows what that decides.',
                subject, iif(effect > 0, 'more', 'less'), scope
            )
            WHEN kind = 'lean' AND effect > 0 THEN printf(
                'Lean toward %s%s, though %s comes first more often.',
                subject, scope, coalesce(usual_name, 'another')
            )
            WHEN kind = 'lean' THEN printf(
                'Lean away from %s%s, though %s still comes first most often.',
                subject, scope, coalesce(usual_name, 'such a one')
            )
            WHEN family NOTNULL THEN printf(
                'An action %s ground%s, but %s.', iif(effect > 0, 'gains', 'loses'), scope,
                iif(effect > 0, 'never comes first', 'still comes first')
            )
            ELSE printf('Still prefer %s%s; this rule only weakens that preference.', usual_name, scope)
        END AS text,
        iif(is_default, 'default', kind) AS kind,
        CASE kind WHEN 'rare' THEN NULL WHEN 'weaken' THEN usual_name ELSE action_name END
            AS action_name,
        rule, feature_id, family,
        iif(kind = 'weaken' AND family ISNULL, -abs(effect), effect) AS effect, standard_error, steps,
        NULL AS share,
        iif(is_default, NULL, abs(effect) * CAST(weight / 1000000 AS INTEGER)) AS stake,
        round(chosen, 4) AS first_choice,
        iif(kind = 'weaken', NULL, overruled / steps) AS table_share
    FROM published CROSS JOIN judged
    WHERE policy ISNULL AND (SELECT learner FROM run) != 'simplified'
    UNION ALL
    SELECT
        0, NULL, 'The model decides, because no short policy came within 2% of it. '
            || 'Its values add up the features below, if any, and other terms.',
        'model', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM published WHERE policy = 'model'
    UNION ALL
    SELECT
        2, iif(policy = 'short', position, -abs(effect) * share),
        iif(policy = 'short', text, printf('%s: %+.3g IF %s', name, effect, rule)),
        CASE kind WHEN 'choose' THEN 'prefer' WHEN 'else' THEN 'default' WHEN 'slope' THEN 'score'
            ELSE kind END,
        iif(action_id NOTNULL, name, NULL), rule, iif(family ISNULL, feature_id, NULL), family,
        iif(policy = 'model' OR kind IN ('choose', 'avoid'), effect, NULL), standard_error, NULL,
        share, NULL, NULL, NULL
    FROM published_entries WHERE kind != 'level'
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
        iif(rows ISNULL, 1, 5), iif(policy = 'short', feature_id, NULL),
        iif(
            policy = 'short' AND rows ISNULL,
            'NEVER ' || action_name || iif(rule = 'TRUE', '', ' IF ' || rule),
            printf('Never take %s%s%s.', action_name, iif(rule = 'TRUE', '', ' where ' || rule), iif(
                rows ISNULL, '',
                printf(': the log tried it in %,d of %,d such rows', action_rows, rows)
            ))
        ),
        iif(rows ISNULL, 'never', 'caution'), action_name, rule, feature_id, NULL, NULL, NULL,
        coalesce(steps, 0.0), NULL, NULL, NULL, NULL
    FROM published CROSS JOIN prohibitions LEFT JOIN caution USING (feature_id)
    LEFT JOIN (SELECT feature_id, total(steps) AS steps FROM sampled GROUP BY 1) USING (feature_id)
    WHERE NOT EXISTS (SELECT 1 FROM list_line)  -- A list has them among its own lines.
    UNION ALL
    SELECT
        4, NULL,
        CASE
            WHEN NOT has_rules THEN 'Follow the Q table, state by state.'
            WHEN combine = 'sum' THEN 'Follow the Q table in the states where it overrides the rules.'
            ELSE 'Follow the Q table in the states that the rules leave to it.'
        END,
        'table', NULL, NULL, NULL, NULL, NULL, NULL, steps, NULL, NULL, NULL, NULL
    FROM run, (SELECT EXISTS (SELECT 1 FROM policy_values) AS has_rules),
        (SELECT total(steps) AS steps FROM sampled WHERE feature_id ISNULL AND by_table)
    WHERE steps > 0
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
