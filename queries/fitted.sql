-- name: read_replay
-- The replay from tick :first on, in the order of time.
SELECT * FROM replay WHERE tick >= :first ORDER BY tick;

-- name: count_replay
-- How many steps it holds.
SELECT count(*) AS steps FROM replay;

-- name: clear_replay
-- Empty it, to fill it again.
DELETE FROM replay;
DELETE FROM replay_stratum;

-- name: describe_episodes
-- Of the last 1,000 finished episodes: the longest, whether any terminated, and whether several did,
-- all after the same number of steps.
WITH recent AS (SELECT * FROM episode WHERE ending IN (1, 2) ORDER BY episode DESC LIMIT 1000)
SELECT
    coalesce(max(steps), 0) AS longest, coalesce(max(ending = 1), 0) AS terminates,
    count(*) > 4 AND max(ending) = 1 AND min(steps) = max(steps) AS ends_by_clock
FROM recent;

-- name: read_first_episodes
-- Those that began before the first round, at tick :last, and so show what chance earns.
SELECT steps, total_reward AS reward FROM episode WHERE episode <= :last AND first_tick <= :last;

-- name: read_explored_episodes
-- Those of the last 100 finished episodes that the explorer began after tick :after.
WITH recent AS (SELECT * FROM episode WHERE ending IN (1, 2) ORDER BY episode DESC LIMIT 100)
SELECT steps, total_reward AS reward FROM recent
WHERE first_tick > :after
    AND (SELECT player FROM turn WHERE tick < first_tick ORDER BY tick DESC LIMIT 1) = 'explorer';

-- name: read_legs
-- The legs that were played after a tick, in order.
SELECT * FROM leg WHERE tick > :after ORDER BY tick;

-- name: count_contest_steps
-- The steps that contests have taken since a tick.
SELECT total(steps) AS steps FROM leg WHERE tick > :after;

-- name: count_banned_features
-- How many features a user has banned at a tick.
SELECT count(*) AS features FROM feature_event JOIN feature USING (feature_id)
WHERE tick = :tick AND role = 'value' AND kind = 'removed';

-- name: list_cautions
-- The cautions in force, with the logged steps that took the action where the rule holds.
SELECT feature_id, forbidden_action_id AS action_id, action_rows
FROM caution JOIN feature_lives USING (feature_id) WHERE live ORDER BY feature_id;

-- name: measure_idling
-- The share of the latest steps that went to and fro for one reward, in a state that no other episode
-- had. There a policy sees only its surroundings, and a greedy one may never get out.
WITH latest AS (SELECT * FROM step ORDER BY tick DESC LIMIT 10000),
marked AS (
    SELECT
        state_id != next_state_id AND lead(reward) OVER later = reward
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

-- name: list_changes
-- For each rule under which something has changed, the last step before its latest change.
SELECT feature_id, max(since_tick) AS since_tick FROM change GROUP BY feature_id;

-- name: read_changed_rules
-- The conditions of the rules under which something has changed.
SELECT feature_id, position, attribute_id, op, value, second_attribute_id, weight
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id IN (SELECT feature_id FROM change) ORDER BY feature_id, position, member;

-- name: list_last_shifts
-- How far each action's rewards moved in the latest change.
SELECT action_id, shift FROM change WHERE tick = (SELECT max(tick) FROM change) ORDER BY change_id;
