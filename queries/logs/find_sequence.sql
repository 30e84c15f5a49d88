-- A step that does not end its episode, if the run has one.
SELECT tick FROM step WHERE ending = :open LIMIT 1;
