"""A run at work: the loop, resuming, steering, acting and evaluation."""
