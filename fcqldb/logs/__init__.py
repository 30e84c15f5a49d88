"""Learning from logged decisions: a table in, rules with their evidence out."""

from fcqldb.logs.predicting import predict
from fcqldb.logs.reading.log import LogWarning

__all__ = ["LogWarning", "predict"]
