"""Learning from logged decisions: a table in, rules with their evidence out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fcqldb.logs.predicting import predict
    from fcqldb.logs.reading.log import LogWarning

__all__ = ["LogWarning", "predict"]

# These load on first use, so that a command pays only for the parts that it uses.
_HOMES = {"LogWarning": "reading.log", "predict": "predicting"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fcqldb.logs' has no attribute {name!r}")
    return getattr(import_module(f"fcqldb.logs.{_HOMES[name]}"), name)
