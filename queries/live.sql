-- name: read_position
-- The last ids given out, the latest tick that a row claims, and the last decision learned from.
SELECT
    (SELECT coalesce(max(decision_id), 0) FROM decision) AS decision_id,
    (SELECT coalesce(max(outcome_id), 0) FROM outcome) AS outcome_id,
    max(
        coalesce((SELECT tick FROM decision ORDER BY decision_id DESC LIMIT 1), 0),
        coalesce((SELECT tick FROM outcome ORDER BY outcome_id DESC LIMIT 1), 0),
        coalesce((SELECT tick FROM decision_end ORDER BY end_id DESC LIMIT 1), 0)
    ) AS tick,
    (SELECT coalesce(max(decision_id), 0) FROM decision_step) AS watermark;

-- name: read_policy_stamp
-- When the policy last changed.
SELECT
    CAST(max(
        (SELECT coalesce(max(tick), 0) FROM parameter),
        (SELECT coalesce(max(tick), 0) FROM feature_event),
        (SELECT coalesce(max(tick), 0) FROM contest),
        (SELECT coalesce(max(tick), 0) FROM policy_edits)
    ) AS REAL) AS tick;

-- name: count_edits
-- How often users had edited the policy by the horizon.
SELECT count(*) AS edits FROM policy_edits;

-- name: find_unpublished_draft
-- The newest draft, if it is later than the published policy.
SELECT parameter.value AS tick FROM parameter, published_policy
WHERE name = 'draft_tick' AND parameter.tick <= (SELECT tick FROM horizon)
    AND parameter.value > policy_tick
LIMIT 1;

-- name: list_log_columns
-- The columns of the fitted logs. An observation may have them, whether or not they are attributes.
SELECT DISTINCT name FROM log_column;

-- name: find_answer
-- What was decided for a key.
SELECT action_id, probability FROM decision WHERE key = ?;

-- name: find_outcome
-- A key's decision, with its reward if it has one.
SELECT decision_id, episode, first_id, reward, expired
FROM decision LEFT JOIN outcome USING (decision_id) WHERE key = ?;

-- name: find_latest_of_episode
-- The latest decision under an episode's name, and whether it ended the episode.
SELECT decision_id, key, first_id, state, action_id, end_id IS NOT NULL AS ended
FROM decision LEFT JOIN decision_end USING (decision_id)
WHERE episode = ? ORDER BY first_id DESC, decision_id DESC LIMIT 1;

-- name: find_end
-- The decision that ended an episode, if that has ended.
SELECT decision_id FROM decision_end
WHERE decision_id = (
    SELECT max(decision_id) FROM decision WHERE episode = :episode AND first_id = :first_id
);

-- name: read_decisions
-- The decisions from one id to another, as `Queued` has them.
SELECT decision_id, state, mask, action_id, probability, chooser, episode, first_id, reward
FROM decision LEFT JOIN outcome USING (decision_id)
WHERE decision_id BETWEEN ? AND ? ORDER BY decision_id;

-- name: read_episode
-- The same for the decisions of a named episode, unless it has been learned from.
SELECT decision_id, state, mask, action_id, probability, chooser, episode, first_id, reward
FROM decision LEFT JOIN outcome USING (decision_id)
WHERE episode = :episode AND first_id = :first_id
    AND NOT EXISTS (SELECT 1 FROM decision_step WHERE decision_id = :first_id)
ORDER BY decision_id;

-- name: list_backlog
-- The action of each decision after an id, and whether it is pending.
SELECT action_id, outcome_id IS NULL AS pending FROM decision LEFT JOIN outcome USING (decision_id)
WHERE decision_id > ? ORDER BY decision_id;

-- name: list_left_behind
-- The decisions up to :watermark that were closed last of all, and are not in the step log. A copy
-- of the past has some if it was cut in the middle of what one call taught.
SELECT decision_id FROM (
    SELECT decision_id FROM outcome WHERE outcome_id > coalesce((
        SELECT outcome_id FROM outcome WHERE tick < :tick ORDER BY outcome_id DESC LIMIT 1
    ), 0)
    UNION SELECT decision_id FROM decision_end WHERE tick = :tick
)
WHERE decision_id <= :watermark AND decision_id NOT IN (SELECT decision_id FROM decision_step)
ORDER BY decision_id;

-- name: list_overdue
-- The pending decisions that were made by the time :before, from the id :after on, :most at a time.
SELECT decision_id FROM decision
WHERE decision_id > :after AND time <= :before
    AND decision_id NOT IN (SELECT decision_id FROM outcome)
ORDER BY decision_id LIMIT :most;

-- name: list_idle_episodes
-- The latest decision of each open episode that has had none since the time :before.
SELECT decision_id FROM (
    SELECT max(decision_id) AS decision_id FROM decision WHERE episode IS NOT NULL GROUP BY episode
)
JOIN decision USING (decision_id)
WHERE time <= :before AND decision_id NOT IN (SELECT decision_id FROM decision_end)
ORDER BY decision_id;

-- name: count_backlog
-- How many decisions there are, how many lack a reward, and how many have one but wait behind
-- those. Of the decisions beyond the :watermark, the first is pending.
SELECT
    decisions, decisions - (SELECT coalesce(max(outcome_id), 0) FROM outcome) AS pending,
    (SELECT count(*) FROM outcome WHERE decision_id > :watermark) AS held_up,
    (SELECT count(*) FROM decision WHERE episode IS NOT NULL AND decision_id = first_id)
        - (SELECT count(*) FROM decision_end) AS open_episodes
FROM (SELECT coalesce(max(decision_id), 0) AS decisions FROM decision);

-- name: find_decision
-- One decision at the horizon, by its key.
SELECT
    key, decision.state, nullif(decision.mask, '') AS mask, action_id, decision.probability,
    decision.policy_tick, edits, status, reward
FROM decisions JOIN decision USING (key) WHERE key = :key;

-- name: find_key_of_step
-- The decision that became the step :tick, if one did.
SELECT key FROM decision_step JOIN decision USING (decision_id) WHERE decision_step.tick = :tick;

-- name: find_episode_around
-- The live episode that has steps both up to the tick :tick and after it.
SELECT later.episode, first_tick, first_tick + steps - 1 AS last_tick
FROM decision_step JOIN step AS later USING (tick) JOIN episode USING (episode)
WHERE tick = CAST(:tick AS INTEGER) + 1 AND first_tick < tick;

-- name: list_late_steps
-- The steps that were learned out of order.
SELECT tick FROM late_step;

-- name: count_late_steps
-- How many steps were learned out of order.
SELECT count(*) AS steps FROM late_step;

-- name: list_spans
-- The stretches of the step log that were decided live.
SELECT min(tick) AS first, max(tick) AS last
FROM (SELECT tick, tick - row_number() OVER (ORDER BY tick) AS span FROM decision_step)
GROUP BY span ORDER BY first;

-- name: list_for_checking
-- Every decision in order, with the state of its step if that is in the log.
SELECT
    decision_id, decision.tick, policy_tick, edits, state, nullif(decision.mask, ''),
    decision.action_id, decision.probability, digest
FROM decision
LEFT JOIN decision_step USING (decision_id)
LEFT JOIN step ON step.tick = decision_step.tick
LEFT JOIN state USING (state_id)
ORDER BY decision_id;

-- name: find_unlike_step
-- The first live step that is not what was decided and rewarded, as (tick, table, row, problem).
SELECT decision_step.tick, 'step', 'tick = ' || decision_step.tick,
    'it is not as the decision ' || decision_id || ' and its outcome have it'
FROM decision_step
LEFT JOIN decision USING (decision_id)
LEFT JOIN outcome USING (decision_id)
LEFT JOIN decision_end USING (decision_id)
LEFT JOIN step ON step.tick = decision_step.tick
WHERE decision_step.tick >= (SELECT first_kept_tick FROM run) AND (
    step.action_id = decision.action_id AND step.probability = decision.probability
    AND step.reward = outcome.reward AND rtrim(step.mask, '0') = rtrim(decision.mask, '0')
    AND step.ending = (decision.episode IS NULL OR end_id IS NOT NULL)
) IS NOT TRUE
ORDER BY decision_step.tick LIMIT 1;

-- name: find_first_step
-- The decision that the run began with, if it began with one.
SELECT decision_id FROM decision_step WHERE tick = 1;
