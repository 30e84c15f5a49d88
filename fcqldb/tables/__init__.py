"""From a file, a DataFrame or a query to typed columns."""
