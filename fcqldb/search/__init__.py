"""Find rules for weighted examples: a beam search over conjunctions, counted by grouped queries."""
