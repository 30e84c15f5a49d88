"""From a file, frame or database to a checked log of steps."""
