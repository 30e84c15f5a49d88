"""From a table of action values to a short policy: IF-THEN lines, and then a default."""
