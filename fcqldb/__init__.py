"""Reinforcement learning whose result is a set of readable rules in a SQLite file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fcqldb import envs
from fcqldb.errors import Error

if TYPE_CHECKING:
    from fcqldb.agent import Agent
    from fcqldb.exports.maze_picture import draw_maze
    from fcqldb.knowledge import KnowledgeBase, open
    from fcqldb.logs import fit
    from fcqldb.runs import compare, sweep

__all__ = [
    "Agent",
    "Error",
    "KnowledgeBase",
    "compare",
    "draw_maze",
    "envs",
    "fit",
    "open",
    "sweep",
]
__version__ = "0.1.0"

# These load on first use, so that the command line starts quickly.
_HOMES = {
    "Agent": "agent",
    "KnowledgeBase": "knowledge",
    "open": "knowledge",
    "fit": "logs",
    "sweep": "runs",
    "compare": "runs",
    "draw_maze": "exports.maze_picture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fcqldb' has no attribute {name!r}")
    return getattr(import_module(f"fcqldb.{_HOMES[name]}"), name)
