-- Where a feature or a draft's rule came from. `event_id` is its birth, which has the evidence.
-- `tick` is when that evidence was gathered: publishing a rule copies its latest `drafted` event.
WITH events AS NOT MATERIALIZED (
    SELECT * FROM feature_event WHERE tick <= (SELECT tick FROM horizon)
),
birth AS MATERIALIZED (
    SELECT * FROM events JOIN feature USING (feature_id) WHERE feature_id = :feature_id
    ORDER BY kind = 'supporting', event_id LIMIT 1
),
searches AS MATERIALIZED (
    SELECT events.* FROM birth JOIN feature USING (rule)
    JOIN events ON events.feature_id = feature.feature_id
    WHERE birth.kind = 'adopted' AND events.kind = 'drafted' AND events.event_id < birth.event_id
),
chosen AS MATERIALIZED (
    SELECT tick, episode FROM (
        SELECT 1 AS is_search, event_id, tick, episode FROM searches
        UNION ALL SELECT 0, event_id, tick, episode FROM birth
    )
    ORDER BY is_search DESC, event_id DESC LIMIT 1
)
SELECT
    birth.event_id, chosen.tick, chosen.episode, birth.reason,
    CASE
        WHEN EXISTS (
            SELECT 1 FROM steering WHERE feature_id = :feature_id AND verb IN ('add', 'forbid', 'ban')
        ) THEN birth.kind
        WHEN (SELECT learner FROM run) = 'simplified' THEN 'simplify'
        WHEN :feature_id IN (SELECT feature_id FROM caution) THEN 'caution'
        WHEN birth.kind IN ('added', 'forbidden') AND EXISTS (
            SELECT 1 FROM draft_figure WHERE name = 'given'
        ) THEN 'start'
        WHEN birth.kind = 'given' AND birth.arity = 0 THEN 'constant'
        WHEN birth.kind NOT IN ('adopted', 'drafted', 'supporting') THEN birth.kind
        WHEN coalesce(birth.gain_ratio, birth.score) ISNULL AND birth.tick >= (SELECT min(tick) FROM draft)
            THEN 'draft'
        ELSE 'search'
    END AS source,
    EXISTS (SELECT 1 FROM searches) AS was_drafted,
    (
        SELECT entry.rule FROM draft JOIN draft_entry AS entry USING (draft_id)
        JOIN draft_member USING (draft_id, position) JOIN feature USING (feature_id)
        WHERE draft.tick = chosen.tick AND is_family AND feature.rule = birth.rule
    ) AS family,
    EXISTS (
        SELECT 1 FROM published_draft AS published JOIN draft_member USING (draft_id)
        JOIN feature USING (feature_id) WHERE published.kind = 'model' AND feature.rule = birth.rule
    ) AS is_in_model,
    (SELECT sum(matched) FROM event_class_count WHERE event_id = birth.event_id) AS matched,
    (SELECT sum(total) FROM event_class_count WHERE event_id = birth.event_id) AS total,
    rival.rule AS rival, rival.gain_ratio AS rival_gain_ratio, rival_score.score AS rival_score,
    (SELECT rule FROM feature WHERE feature_id = birth.parent_id AND arity > 0) AS parent,
    (SELECT tick FROM events WHERE feature_id = :feature_id AND kind = 'removed') AS removed_tick
FROM birth CROSS JOIN chosen
LEFT JOIN event_rival AS rival ON rival.event_id = birth.event_id AND rival.rank = 1
LEFT JOIN rival_score ON rival_score.event_id = birth.event_id AND rival_score.rank = 1
WHERE birth.kind != 'supporting' OR :feature_id IN (
    SELECT feature_id FROM drafts JOIN draft_member USING (draft_id)
);
