-- The live prohibitions that stand for a lack of support, rather than for a user's wish.
SELECT feature_id FROM caution JOIN prohibitions USING (feature_id);
