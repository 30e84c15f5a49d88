"""The default learner: a model estimates the actions' values, and a short policy decides.

`round.py` has a round from top to bottom, and `contests.py` how a draft comes to be published.
"""

from fcqldb.learners.fitted.learner import Fitted

__all__ = ["Fitted"]
