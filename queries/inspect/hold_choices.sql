-- Work out `sampled_choices` once, for a connection that has its own views and is about to close.
CREATE TEMP TABLE held_choices AS SELECT * FROM sampled_choices;
DROP VIEW temp.sampled_choices;
CREATE TEMP VIEW sampled_choices AS SELECT * FROM held_choices;
