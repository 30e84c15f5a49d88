-- name: write_draft
-- Begin a draft. A model estimates its own values.
INSERT INTO draft
SELECT next_id, :tick, :kind, iif(:kind = 'model', next_id, :model_id)
FROM (SELECT coalesce(max(draft_id), 0) + 1 AS next_id FROM draft)
RETURNING draft_id;

-- name: find_newest
-- The newest draft of a kind, if there is one.
SELECT * FROM draft WHERE kind = :kind AND tick <= (SELECT tick FROM horizon)
ORDER BY draft_id DESC LIMIT 1;

-- name: read_head
-- When a draft was made, and from what.
SELECT * FROM draft WHERE draft_id = :draft_id;

-- name: read_published
-- The published draft. Its id is NULL unless format 3 published it.
SELECT * FROM published_policy;

-- name: read_figures
-- A draft's figures.
SELECT name, value FROM draft_figure WHERE draft_id = :draft_id;

-- name: read_entries
-- A draft's entries in order.
SELECT position, kind, rule, contrast, is_family, text, effect, standard_error, support, share
FROM draft_entry WHERE draft_id = :draft_id ORDER BY position;

-- name: read_members
-- What those give the actions.
SELECT * FROM draft_member WHERE draft_id = :draft_id ORDER BY position, action_id;

-- name: read_conditions
-- The conditions of a draft's rules.
SELECT feature_id, position, attribute_id, second_attribute_id, weight, op, value
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id IN (
    SELECT feature_id FROM draft_member WHERE draft_id = :draft_id
    UNION SELECT feature_id FROM draft_input WHERE draft_id = :draft_id
)
ORDER BY feature_id, position, member;

-- name: read_inputs
-- A draft's inputs in order.
SELECT * FROM draft_input WHERE draft_id = :draft_id ORDER BY input;

-- name: read_waves
-- A draft's waves in order.
SELECT * FROM draft_wave WHERE draft_id = :draft_id ORDER BY wave, input;

-- name: read_contrasts
-- A draft's contrasts in order.
SELECT * FROM draft_contrast WHERE draft_id = :draft_id ORDER BY contrast;

-- name: read_terms
-- A draft's terms in order.
SELECT * FROM draft_term WHERE draft_id = :draft_id ORDER BY contrast, source;

-- name: read_cells
-- A draft's Q table.
SELECT state_id, action_id, value, hope, support, standard_error FROM draft_cell
WHERE draft_id = :draft_id ORDER BY state_id, action_id;

-- name: find_evidence
-- Why a draft last took up a rule.
SELECT event_id, gain_ratio, score, reason FROM feature_event
WHERE feature_id = :feature_id AND kind = 'drafted' ORDER BY event_id DESC LIMIT 1;

-- name: read_class_counts
-- The counts behind an event's gain ratio.
SELECT class, matched, total FROM event_class_count WHERE event_id = :event_id;

-- name: read_rivals
-- An event's runners-up, best first.
SELECT rule, gain_ratio, score FROM event_rival LEFT JOIN rival_score USING (event_id, rank)
WHERE event_id = :event_id ORDER BY rank;

-- name: write_contest
-- Record a contest, or a publication without one, with its draft.
INSERT INTO contest
SELECT
    NULL, :tick, tick, :sampled, :holder_tick, :legs, :score, :legs, :holder_score, :per_step, :lead,
    :promoted, :reason
FROM draft WHERE draft_id = :draft_id;
INSERT INTO contest_draft SELECT max(contest_id), :draft_id FROM contest;

-- name: clear_families
-- Make way for another publication of the same tick.
DELETE FROM family_value WHERE tick = :tick;
