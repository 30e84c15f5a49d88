-- Say where in an environment's observation an attribute of a log is found.
UPDATE attribute SET path = :path, decoder = :decoder WHERE attribute_id = :attribute_id;
