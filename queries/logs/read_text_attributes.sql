-- The attributes whose logged values are text, and so are an environment's labels, not its codes.
SELECT DISTINCT attribute_id FROM log_value WHERE typeof(value) = 'text';
