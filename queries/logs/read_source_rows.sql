-- The row number of each step from tick :first to tick :last, and whether it is held out.
SELECT row_number, held_out FROM source_row WHERE tick BETWEEN :first AND :last ORDER BY tick;
