-- The feature with the text :rule. A live one comes before a removed one, and a ban comes last.
SELECT feature_id FROM feature_lives WHERE rule = :rule
ORDER BY role = 'value' DESC, live DESC, feature_id DESC LIMIT 1;
