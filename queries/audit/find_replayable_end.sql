-- How far a replay can go if the steps are sound up to the tick :last. A log is fitted whole.
SELECT coalesce(min(first_tick) - 1, :last) FROM log_fit WHERE first_tick <= :last AND :last < last_tick;
