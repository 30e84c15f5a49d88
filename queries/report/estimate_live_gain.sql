-- A live run's mean reward a decision, less what an even draw among the allowed actions would have
-- earned. Only the decisions that were learned from count, since the others
-- with a reward are mostly successes. There is no row until chance rests on ten decisions' worth.
WITH additions AS MATERIALIZED (
    -- How many actions there were before each addition, and which edit of the policy that was.
    SELECT subject AS actions_before, row_number() OVER (ORDER BY log_event_id) + (
        SELECT count(*) FROM policy_edits WHERE edit != 'new actions' AND tick < log_event.tick + 0.5
    ) AS edit
    FROM log_event WHERE kind = 'actions'
),
learned AS (
    SELECT policy_tick, reward, probability, coalesce(
        nullif(length(replace(mask, '0', '')), 0),
        (SELECT min(actions_before) FROM additions WHERE edit > decision.edits),
        (SELECT count(*) FROM action)
    ) AS allowed
    FROM decision_step JOIN decision USING (decision_id) JOIN outcome USING (decision_id)
    WHERE decision_step.tick <= (SELECT tick FROM horizon)
),
-- An importance ratio is the action's probability in an even draw, over its logged probability.
-- `mean_square` is the ratio's, if the other actions shared the remaining probability evenly.
ratios AS (
    SELECT
        policy_tick, reward, 1.0 / allowed / probability AS ratio,
        (1 / probability + pow(allowed - 1, 2) / max(1 - probability, 1e-12)) / pow(allowed, 2)
            AS mean_square
    FROM learned
),
-- A policy that hardly explores says little about chance: the steps that would tell are missing
-- from almost every sample. So each policy's decisions count in proportion to their precision.
weighted AS MATERIALIZED (
    SELECT reward, ratio / avg(mean_square) OVER (PARTITION BY policy_tick) AS weight FROM ratios
),
means AS MATERIALIZED (
    SELECT
        count(*) AS decisions, avg(reward) AS earned, sum(weight * reward) / sum(weight) AS chance,
        sum(weight) AS total_weight, pow(sum(weight), 2) / sum(weight * weight) AS effective_size
    FROM weighted
),
-- Half of a 95% interval, by the delta method.
spread AS (
    SELECT 1.96 * sqrt(total(
        pow((reward - earned) / decisions - weight * (reward - chance) / total_weight, 2)
    )) AS margin
    FROM weighted, means
)
SELECT
    decisions, earned, chance, earned - chance AS gain,
    earned - chance - margin AS ci95_low, earned - chance + margin AS ci95_high
FROM means, spread WHERE min(effective_size, total_weight) >= 10;
