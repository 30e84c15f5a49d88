-- Note something that was done between two steps, with its place among the user's steering.
INSERT INTO log_event (tick, finished_episodes, last_steering_id, kind, subject)
VALUES (
    :tick, :finished_episodes, (SELECT coalesce(max(steering_id), 0) FROM steering), :kind, :subject
);
