"""From a table or a recording to a checked log of steps."""
