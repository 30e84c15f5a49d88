"""What a fitted log supports: evidence, cautions, and the estimate of the value."""
