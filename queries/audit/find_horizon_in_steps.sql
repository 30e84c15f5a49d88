-- The tick at which :count steps had been taken, and how many have been taken in all.
SELECT :count, CAST(min((SELECT tick FROM horizon), coalesce((
    SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1
), 0)) AS INTEGER);
