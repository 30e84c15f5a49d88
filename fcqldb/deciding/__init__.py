"""Decide now and reward later: what `Live` does, on an open file."""
