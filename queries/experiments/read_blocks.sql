-- On a run: its learning curve in at most 1,000 blocks, once by episodes and once by steps. An
-- episode belongs to the block in which it ends. Widths are powers of ten, so that the blocks of
-- runs of any lengths nest.
WITH RECURSIVE last_episode AS (
    SELECT episode, last_tick FROM episodes ORDER BY episode DESC LIMIT 1
),
lengths (axis, length) AS (
    SELECT 'episodes', episode FROM last_episode UNION ALL SELECT 'steps', last_tick FROM last_episode
),
widths (axis, length, width) AS (
    SELECT axis, length, 1 FROM lengths
    UNION ALL SELECT axis, length, width * 10 FROM widths WHERE length > width * 1000
),
blocks AS (
    SELECT
        axis, width, max(iif(axis = 'steps', last_tick, episode)) AS position,
        count(*) AS episodes, sum(total_reward) AS total_reward,
        CAST(max(last_tick) AS INTEGER) AS tick
    FROM widths CROSS JOIN episodes
    WHERE length <= width * 1000
    GROUP BY axis, (iif(axis = 'steps', last_tick, episode) - 1) / width
),
changes (tick, features, table_states) AS (
    SELECT tick, change, 0 FROM feature_changes
    UNION ALL
    SELECT max(table_state.tick, publications.tick), 0, 1 FROM table_state
    JOIN publications ON table_state.tick > after_tick AND table_state.tick <= policy_tick
    UNION ALL SELECT tick, 0, 0 FROM blocks
),
-- A published draft brings its own Q table, in place of the one before.
drafted AS MATERIALIZED (
    SELECT contest_id, tick, (
        SELECT count(DISTINCT state_id) FROM draft_cell WHERE draft_id = contests.draft_id AND value
    ) AS states
    FROM contests WHERE promoted AND draft_id IS NOT NULL
),
sizes AS (
    SELECT
        tick, sum(sum(features)) OVER so_far AS features,
        sum(sum(table_states)) OVER so_far AS table_states
    FROM changes GROUP BY tick
    WINDOW so_far AS (ORDER BY tick)
)
SELECT axis, width, position, episodes, total_reward, features, coalesce((
    SELECT states FROM drafted WHERE tick <= blocks.tick ORDER BY contest_id DESC LIMIT 1
), table_states) AS table_states
FROM blocks JOIN sizes USING (tick)
ORDER BY axis, position;
