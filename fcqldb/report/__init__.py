"""A run as a page or a picture."""
