"""The policy form that all learners share: conditions, their text, and the evaluator."""
