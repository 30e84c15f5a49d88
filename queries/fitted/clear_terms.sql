-- Make way for a new round's terms.
DELETE FROM fitted_term;
