-- The logs, late actions and starts of exploring, in order.
SELECT log_event_id, kind, subject FROM log_event ORDER BY log_event_id;
