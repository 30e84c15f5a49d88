-- The gain ratio of a rule that matches :won of :wins winning rows, and :lost of :losses others.
DELETE FROM temp.class_counts;
INSERT INTO temp.class_counts VALUES (1, 'wins', :won, :wins), (1, 'loses', :lost, :losses);
SELECT gain_ratio FROM gain_ratios;
