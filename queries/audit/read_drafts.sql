-- The drafts that had a feature's rule, or else the :family, each with the reason of the contest that
-- published it, or of its last one. A draft of format 2 has no id: it is the values written at a tick.
WITH subject AS MATERIALIZED (
    SELECT coalesce(:family, rule) AS rule FROM feature WHERE feature_id = :feature_id AND role = 'value'
),
old_values AS (
    SELECT tick, action_id, value, support FROM f_value
    WHERE :family ISNULL AND feature_id = :feature_id
        AND EXISTS (SELECT 1 FROM contests WHERE draft_id ISNULL)
    UNION ALL
    SELECT tick, action_id, value, support FROM family_value WHERE family = :family
    ORDER BY tick, action_id
),
held AS (
    SELECT
        draft_id, tick, iif(drafts.kind = 'model', 'model''s feature', 'short policy''s line') AS held_as,
        text, effect, support, position
    FROM drafts JOIN draft_entry AS entry USING (draft_id)
    WHERE entry.kind != 'slope' AND entry.rule IN subject OR EXISTS (
        SELECT 1 FROM draft_member JOIN feature USING (feature_id)
        WHERE draft_id = entry.draft_id AND position = entry.position AND feature.rule IN subject
    )
    UNION ALL
    SELECT
        NULL, tick, 'feature', group_concat(printf('%s: %+.4g', action_name, value), ', '), NULL,
        max(support), NULL
    FROM old_values JOIN actions USING (action_id)
    WHERE value NOTNULL AND tick <= (SELECT tick FROM horizon)
        AND tick >= (SELECT min(tick) FROM contests WHERE draft_id ISNULL)
        AND tick < coalesce((SELECT min(tick) FROM draft), 9e999)
        AND (SELECT learner FROM run) = 'fitted'
    GROUP BY tick
),
played AS MATERIALIZED (SELECT * FROM contests)
SELECT
    held.draft_id, CAST(held.tick AS NUMERIC) AS tick, held_as, text, effect, support,
    coalesce(promoted, 0) AS published, reason
FROM held LEFT JOIN contest ON contest_id = (
    SELECT contest_id FROM played WHERE draft_id IS held.draft_id AND policy_tick = held.tick
    ORDER BY promoted DESC, contest_id DESC LIMIT 1
)
ORDER BY held.tick, held.draft_id, position;
