-- The first versions with which the run was trained that are not :versions.
SELECT detail FROM run_event WHERE kind = 'started' AND detail != :versions
ORDER BY event_id LIMIT 1;
