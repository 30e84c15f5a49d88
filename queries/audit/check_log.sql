-- The first break of each kind in the step log, as rows of (tick, table, row, problem).
WITH kept AS NOT MATERIALIZED (
    SELECT *, first_tick + steps - 1 AS last_tick FROM episode
    WHERE first_tick >= (SELECT first_kept_tick FROM run)
),
expected_ticks AS (
    SELECT first_tick AS tick FROM kept
    UNION ALL
    SELECT tick + 1 FROM step WHERE tick < (SELECT last_tick FROM kept ORDER BY episode DESC LIMIT 1)
),
missing_step AS (
    SELECT min(tick) AS tick FROM expected_ticks WHERE tick NOT IN (SELECT tick FROM step)
),
stray_step AS (
    SELECT min(tick) AS tick FROM step LEFT JOIN episode USING (episode)
    WHERE (tick BETWEEN first_tick AND first_tick + steps - 1) IS NOT TRUE
),
broken_chain AS (
    SELECT min(later.tick) AS tick
    FROM step AS earlier CROSS JOIN step AS later ON later.tick = earlier.tick + 1
    WHERE later.episode = earlier.episode AND later.chooser != 3
        AND (later.state_id != earlier.next_state_id OR later.mask != earlier.next_mask)
),
misplaced_episode AS (
    SELECT min(this.episode) AS episode, this.first_tick
    FROM episode AS this LEFT JOIN episode AS previous ON previous.episode = this.episode - 1
    WHERE this.first_tick IS NOT iif(this.episode = 1, 1, previous.first_tick + previous.steps)
),
totals AS MATERIALIZED (
    SELECT
        kept.episode, last_tick, total_reward, kept.ending, total(reward) AS rewards,
        total(abs(reward)) AS scale, sum(step.ending) AS endings,
        sum(step.ending * (tick = last_tick)) AS last_ending
    FROM kept CROSS JOIN step ON tick BETWEEN first_tick AND last_tick
    GROUP BY kept.episode
    HAVING count(*) = steps AND (
        abs(total_reward - rewards) > 1e-9 * scale
        OR endings != last_ending OR last_ending != kept.ending % 3
    )
    ORDER BY kept.episode LIMIT 1
),
lost_end AS (
    SELECT max(tick) AS noted, coalesce((SELECT max(first_tick + steps) FROM episode), 1) AS tick
    FROM run_event
)
SELECT tick, 'step', 'tick = ' || tick, 'the step is missing' FROM missing_step WHERE tick
UNION ALL
SELECT tick, 'step', 'tick = ' || tick, 'the step lies outside its episode'
FROM stray_step WHERE tick IS NOT NULL
UNION ALL
SELECT tick, 'step', 'tick = ' || tick, 'the step does not start where the one before it ended'
FROM broken_chain WHERE tick
UNION ALL
SELECT first_tick, 'episode', 'episode = ' || episode, 'it does not follow the episode before it'
FROM misplaced_episode WHERE episode
UNION ALL
SELECT last_tick, 'episode', 'episode = ' || episode, iif(
    abs(total_reward - rewards) > 1e-9 * scale,
    'total_reward is ' || total_reward || ', and its steps add up to ' || rewards,
    'its ending is not that of its steps'
) FROM totals
UNION ALL
SELECT tick, 'step', 'tick = ' || tick, 'the log ends here, but the run reached tick ' || noted
FROM lost_end WHERE noted >= tick;
