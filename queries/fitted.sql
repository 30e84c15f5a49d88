-- name: read_sample
-- The sample by action and state. A row's weight is its steps over its chance of having stayed,
-- scaled so that a single step of the commonest outcome weighs 1. Termination is next state 0.
SELECT
    action_id, state_id, iif(stratum & 1, 0, next_state_id) AS next_state_id, sample.steps,
    mean_reward, reward_scatter AS scatter, mean_weight, mean_level, adjusted_steps, lot,
    sample.steps * mean_weight / (1 - pow(1 - keep_rate, sample.steps))
        * (SELECT min(keep_rate) FROM sample_stratum) AS weight,
    next_mask
FROM sample CROSS JOIN sample_stratum USING (stratum)
ORDER BY action_id, state_id, sample.next_state_id, next_mask, stratum;

-- name: clear_sample
-- Empty the sample, to draw it again.
DELETE FROM sample;
DELETE FROM sample_stratum;

-- name: find_thinned_stratum
-- A stratum of which the sample lacks some steps, if there is one.
SELECT stratum FROM sample_stratum WHERE keep_rate < 1 LIMIT 1;

-- name: list_samplings
-- The spans of steps that were taken into the sample, in order.
SELECT
    CAST(coalesce(lag(value) OVER (ORDER BY tick), 0) AS INTEGER) + 1 AS first,
    CAST(value AS INTEGER) AS last
FROM parameter WHERE name = 'sampled_tick' ORDER BY tick;

-- name: find_usual_reward
-- The median reward of the first steps.
WITH rewards AS (SELECT reward FROM step ORDER BY tick LIMIT 1000)
SELECT reward FROM rewards ORDER BY reward LIMIT 1 OFFSET (SELECT count(*) / 2 FROM rewards);

-- name: find_usual_value
-- The value of an attribute below which lies a :share of some sampled states.
WITH seen AS (
    SELECT value FROM (SELECT DISTINCT state_id FROM sample ORDER BY state_id DESC LIMIT 2000)
    CROSS JOIN state_value USING (state_id) WHERE attribute_id = :attribute
)
SELECT value FROM seen ORDER BY value
LIMIT 1 OFFSET (SELECT CAST(count(*) * :share AS INTEGER) FROM seen);

-- name: describe_episodes
-- Of the last 1,000 finished episodes: the longest, the shortest that terminated, and how many
-- earned more than the least.
WITH recent AS (SELECT * FROM episode WHERE ending IN (1, 2) ORDER BY episode DESC LIMIT 1000)
SELECT
    coalesce(max(steps), 0) AS longest, min(steps) FILTER (WHERE ending = 1) AS shortest_terminated,
    count(*) FILTER (WHERE total_reward > (SELECT min(total_reward) FROM recent)) AS outstanding
FROM recent;

-- name: read_holder
-- The draft that last won a contest.
SELECT policy_tick, sampled FROM published_policy WHERE contest_id IS NOT NULL;

-- name: read_legs
-- The latest legs of a draft under one way of choosing.
SELECT steps, reward, from_start FROM leg WHERE policy_tick = :tick AND sampled = :sampled
    AND tick > :after
ORDER BY tick DESC LIMIT :most;

-- name: list_published_features
-- The features that the published policy has.
SELECT feature_id FROM feature_lives AS life
WHERE live AND EXISTS (
    SELECT 1 FROM f_value
    WHERE feature_id = life.feature_id AND value != 0
        AND tick <= (SELECT policy_tick FROM published_policy)
);

-- name: list_dropped_features
-- The features that a draft has dropped and that are not yet removed, with the latest reason.
SELECT feature_id, reason, max(event_id) FROM feature_lives JOIN feature_event USING (feature_id)
WHERE live AND kind = 'dropped' GROUP BY feature_id;

-- name: count_banned_features
-- How many features a user has banned at a tick.
SELECT count(*) AS features FROM feature_event JOIN feature USING (feature_id)
WHERE tick = :tick AND role = 'value' AND kind = 'removed';

-- name: list_cautions
-- The cautions in force, with the logged steps that took the action where the rule holds.
SELECT feature_id, forbidden_action_id AS action_id, action_rows
FROM caution JOIN feature_lives USING (feature_id) WHERE live ORDER BY feature_id;

-- name: measure_idling
-- The share of the latest steps that went to and fro for the :usual reward, in a state that no other
-- episode had. There a policy sees only its surroundings, and a greedy one may never get out.
WITH latest AS (SELECT * FROM step ORDER BY tick DESC LIMIT 10000),
marked AS (
    SELECT
        state_id != next_state_id AND reward = :usual AND lead(reward) OVER later = :usual
            AND lead(next_state_id) OVER later = state_id
            AND min(episode) OVER alike = max(episode) OVER alike AS is_idle
    FROM latest
    WINDOW later AS (PARTITION BY episode ORDER BY tick), alike AS (PARTITION BY state_id)
)
SELECT total(is_idle) / count(*) AS share FROM marked;

-- name: read_logged_means
-- Each action's weighted mean reward over all the fitted steps of logs, without their levels.
-- Those before a change are left out.
SELECT action_id, total(weight * (reward - level)) / total(weight) AS mean_reward
FROM step_adjustment JOIN source_row USING (tick) JOIN step USING (tick)
WHERE NOT held_out AND tick > (SELECT coalesce(max(since_tick), 0) FROM change) GROUP BY action_id;

-- name: read_families
-- The families of the draft of a tick.
SELECT family, max(value) AS value, count(*) AS members FROM family_value WHERE tick = :tick
GROUP BY family ORDER BY min(feature_id), family;

-- name: clear_families
-- Make way for another draft of the same tick.
DELETE FROM family_value WHERE tick = :tick;

-- name: read_new_rewards
-- The rewards from tick :first on, without those that were learned out of order.
SELECT tick, state_id, action_id, reward, ending != 1 AS goes_on FROM step
WHERE tick >= :first AND tick NOT IN (SELECT tick FROM late_step) ORDER BY tick;

-- name: list_table_states
-- The states that have been in the Q table.
SELECT state_id FROM table_state;

-- name: list_changes
-- The changes that were noticed at a tick, the earliest first.
SELECT since_tick, feature_id FROM change WHERE tick = :tick ORDER BY since_tick, change_id;

-- name: set_aside
-- Take out of the sample the states in which a feature's rule holds, or that of another member of its
-- family in the last draft before :tick. The rows that stay keep their
-- weights, but thinning starts afresh, or few of the new steps would get in.
DELETE FROM sample WHERE EXISTS (
    SELECT 1 FROM rule_matches WHERE state_id = sample.state_id AND feature_id IN (
        SELECT :feature_id
        UNION SELECT other.feature_id
        FROM family_value AS own JOIN family_value AS other USING (tick, family)
        WHERE own.feature_id = :feature_id
            AND tick = (SELECT max(tick) FROM baseline_rule WHERE tick < :tick)
    )
);
UPDATE sample SET
    mean_weight = mean_weight * share, reward_scatter = reward_scatter * share, lot = lot / keep_rate
FROM (
    SELECT stratum, keep_rate, min(keep_rate) OVER () / keep_rate AS share FROM sample_stratum
) AS thinning
WHERE thinning.stratum = sample.stratum;
UPDATE sample_stratum SET
    keep_rate = 1, steps = 1 + (SELECT count(*) FROM sample WHERE stratum = sample_stratum.stratum);

-- name: read_changed_rules
-- The conditions of the rules under which something has changed.
SELECT feature_id, position, attribute_id, op, value, second_attribute_id, weight
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id IN (SELECT feature_id FROM change) ORDER BY feature_id, position, member;
