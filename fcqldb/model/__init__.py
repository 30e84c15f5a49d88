"""The model: one regression that estimates each action's value. `fitting.py` has it in order."""
