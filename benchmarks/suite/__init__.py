"""Score versions of fcqldb on the same tasks and seeds, and compare them."""
