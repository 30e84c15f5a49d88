-- Give an action of a log the value and the name that an environment has for it.
UPDATE action SET value = :value, name = :name, vector = :vector WHERE action_id = :action_id;
