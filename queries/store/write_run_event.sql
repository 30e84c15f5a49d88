-- Note a start, a stop or another event that teaches nothing.
INSERT INTO run_event (tick, kind, detail) VALUES (:tick, :kind, :detail);
