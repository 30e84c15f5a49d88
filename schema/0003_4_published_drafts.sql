-- The views of drafts, and of the one that is published.

DROP VIEW published_policy;

-- One row, which says what ships. A contest gives the draft and its way of choosing. A run without
-- contests has no policy_tick: it publishes its newest values, in the way that was measured.
--   A rule list, and a fit whose last step came from a log, were measured greedily.
--   `memory` plans its greedy routes, and draws only to explore them.
--   Under `fitted`, chance cannot pay while every episode is a single decision.
--   Any other run samples, as it did when it earned its returns.
CREATE VIEW published_policy AS
SELECT policy_tick, CAST(coalesce(sampled, (
    SELECT CASE learner
        WHEN 'simplified' THEN 0
        WHEN 'memory' THEN 0
        WHEN 'fitted' THEN (
            SELECT first_tick + steps - 1 > episode FROM episode
            WHERE episode <= (SELECT tick FROM horizon) ORDER BY episode DESC LIMIT 1
        ) AND (
            SELECT chooser != 3 FROM step
            WHERE tick <= (SELECT tick FROM horizon) ORDER BY tick DESC LIMIT 1
        ) IS NOT FALSE
        ELSE 1
    END FROM run
), 0) AS INTEGER) AS sampled, contest.contest_id, draft_id, kind, model_id
FROM horizon
LEFT JOIN contest ON contest.contest_id = (
    SELECT contest_id FROM contest WHERE promoted AND tick <= (SELECT tick FROM horizon)
    ORDER BY contest_id DESC LIMIT 1
)
LEFT JOIN contest_draft ON contest_draft.contest_id = contest.contest_id
LEFT JOIN draft USING (draft_id);

DROP VIEW policy_horizon;

-- The tick up to which the policy views show values. Format 2 wrote every draft as features, so
-- there it is that of the published one. A writer replaces this by a TEMP view of the newest values.
CREATE VIEW policy_horizon AS
SELECT
    CAST(iif(draft_id IS NULL, coalesce(policy_tick, tick), tick) AS REAL) AS tick,
    CAST(sampled OR contest_id IS NULL AS INTEGER) AS sampled
FROM published_policy, horizon;

-- The draft of `published_policy`, without a row if there is none. It is quicker to compile.
CREATE VIEW published_draft AS
SELECT draft_id, kind, model_id, CAST((
    SELECT count(*) FROM draft_entry WHERE draft_id = draft.draft_id AND kind IN ('choose', 'avoid')
) AS INTEGER) AS lines
FROM contest_draft JOIN draft USING (draft_id)
WHERE contest_id = (
    SELECT contest_id FROM contest WHERE promoted AND tick <= (SELECT tick FROM horizon)
    ORDER BY contest_id DESC LIMIT 1
);

CREATE VIEW drafts AS
SELECT draft_id, CAST(tick AS NUMERIC) AS tick, kind, model_id, CAST((
    SELECT value FROM draft_figure WHERE draft_id = draft.draft_id AND name = 'size'
) AS INTEGER) AS size
FROM draft WHERE draft.tick <= (SELECT tick FROM horizon);

-- A line has a tier of its own, and all that scores shares the last.
CREATE VIEW draft_entries AS
SELECT
    draft_id, position, CAST(min(position, 1 + (
        SELECT count(*) FROM draft_entry
        WHERE draft_id = entry.draft_id AND kind IN ('choose', 'avoid')
    )) AS INTEGER) AS tier,
    entry.kind, text, rule, contrast, is_family, effect, standard_error, support, share
FROM drafts JOIN draft_entry AS entry USING (draft_id);

-- The tier of each live feature, while a short policy is published. Two lines may have one rule, and
-- then the older feature belongs to the earlier line.
CREATE VIEW line_tiers AS
SELECT feature_id, CAST(coalesce((
    SELECT position FROM (
        SELECT position, row_number() OVER (ORDER BY position) AS copy
        FROM draft_member JOIN feature AS member USING (feature_id)
        WHERE draft_id = published.draft_id AND position <= lines AND member.rule = feature.rule
        GROUP BY position
    ) WHERE copy = (
        SELECT count(*) FROM feature AS older
        WHERE older.feature_id <= feature.feature_id AND older.rule = feature.rule
            AND role = 'value' AND tier > 0 AND NOT EXISTS (
                SELECT 1 FROM feature_event WHERE feature_id = older.feature_id AND kind = 'removed'
                    AND tick <= (SELECT tick FROM horizon)
            )
    )
), lines + 1) AS INTEGER) AS tier
FROM published_draft AS published CROSS JOIN feature
WHERE lines > 0 AND role = 'value' AND EXISTS (
    SELECT 1 FROM feature_event
    WHERE feature_id = feature.feature_id AND tick <= (SELECT tick FROM horizon)
);

DROP VIEW feature_lives;

-- Every feature, prohibition and ban that was ever made. A feature is live once it is published.
CREATE VIEW feature_lives AS
SELECT
    feature.feature_id, role, rule, arity,
    CAST(coalesce((
        SELECT tier FROM line_tiers WHERE feature_id = feature.feature_id AND removal.event_id IS NULL
    ), tier) AS INTEGER) AS tier,
    forbidden_action_id,
    birth.gain_ratio, birth.parent_id, birth.kind AS origin, birth.event_id AS birth_event_id,
    birth.episode AS born_episode, CAST(birth.tick AS NUMERIC) AS born_tick,
    removal.episode AS removed_episode, CAST(removal.tick AS NUMERIC) AS removed_tick,
    removal.reason AS removal_reason,
    CAST(removal.event_id IS NULL AND (
        birth.kind != 'adopted' OR birth.tick <= (SELECT tick FROM policy_horizon)
    ) AS INTEGER) AS live,
    CAST(EXISTS (
        SELECT 1 FROM feature_event AS pin
        WHERE pin.feature_id = feature.feature_id AND pin.kind IN ('given', 'pinned')
            AND pin.tick <= (SELECT tick FROM horizon)
    ) AS INTEGER) AS pinned
FROM feature
CROSS JOIN feature_event AS birth ON birth.event_id = (
    SELECT min(event_id) FROM feature_event WHERE feature_id = feature.feature_id
)
LEFT JOIN feature_event AS removal
    ON removal.feature_id = feature.feature_id AND removal.kind = 'removed'
    AND removal.tick <= (SELECT tick FROM horizon)
WHERE birth.tick <= (SELECT tick FROM horizon) AND feature.tier >= 0;

DROP VIEW contests;

CREATE VIEW contests AS
SELECT
    contest_id, CAST(contest.tick AS NUMERIC) AS tick, policy_tick,
    CAST(iif(sampled, 'sampled', 'greedy') AS TEXT) AS way,
    legs, score, holder_tick, holder_legs, holder_score,
    CAST(CASE per_step WHEN 1 THEN 'reward a step' WHEN 0 THEN 'return' END AS TEXT) AS measure,
    lead, promoted, reason, draft_id, kind
FROM contest LEFT JOIN contest_draft USING (contest_id) LEFT JOIN draft USING (draft_id)
WHERE contest.tick <= (SELECT tick FROM horizon);

DROP VIEW legs;

CREATE VIEW legs AS
SELECT
    leg.tick, policy_tick, CAST(iif(sampled, 'sampled', 'greedy') AS TEXT) AS way, steps, reward,
    from_start, draft_id, kind
FROM leg LEFT JOIN draft ON draft_id = (
    SELECT draft_id FROM turn_draft WHERE tick < +leg.tick ORDER BY tick DESC LIMIT 1
)
WHERE leg.tick <= (SELECT tick FROM horizon);

DROP VIEW turns;

CREATE VIEW turns AS
SELECT
    CAST(turn.tick AS NUMERIC) AS tick, player, rule, inside.name AS inside_action,
    outside.name AS outside_action, epsilon, draft_id, kind
FROM turn
LEFT JOIN turn_draft USING (tick)
LEFT JOIN draft USING (draft_id)
LEFT JOIN feature USING (feature_id)
LEFT JOIN action AS inside ON inside.action_id = inside_action_id
LEFT JOIN action AS outside ON outside.action_id = outside_action_id
WHERE turn.tick <= (SELECT tick FROM horizon);

DROP VIEW publications;

-- A change stamped after `after_tick` and up to `policy_tick` joined the published policy at
-- `tick`. Until the first contest every change joined it at once, which the tick 0 stands for.
-- A draft's changes are stamped when it is published. Format 2 stamped them when it was made.
CREATE VIEW publications AS
WITH stamped AS (
    SELECT contest_id, tick, iif(draft_id IS NULL, policy_tick, tick) AS policy_tick
    FROM contests WHERE promoted
),
promotions AS (
    SELECT tick, policy_tick, max(policy_tick) OVER (
        ORDER BY contest_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS after_tick
    FROM stamped
),
spans (after_tick, policy_tick, tick) AS (
    SELECT -1, coalesce(min(policy_tick), 9e999), 0 FROM promotions
    UNION ALL SELECT after_tick, policy_tick, tick FROM promotions WHERE policy_tick > after_tick
)
SELECT
    CAST(after_tick AS REAL) AS after_tick, CAST(policy_tick AS REAL) AS policy_tick,
    CAST(tick AS NUMERIC) AS tick
FROM spans;
