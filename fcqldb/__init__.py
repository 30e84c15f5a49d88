"""Reinforcement learning whose result is a set of readable rules in a SQLite file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fcqldb import envs
from fcqldb.errors import Error
from fcqldb.versions import __version__ as __version__

if TYPE_CHECKING:
    from fcqldb.agent import Agent
    from fcqldb.experiments import compare, sweep
    from fcqldb.knowledge import KnowledgeBase, fit, open
    from fcqldb.live import Live
    from fcqldb.report.maze_picture import draw_maze

__all__ = [
    "Agent",
    "Error",
    "KnowledgeBase",
    "Live",
    "compare",
    "draw_maze",
    "envs",
    "fit",
    "open",
    "sweep",
]

# These load on first use, so that the command line starts quickly.
_HOMES = {
    "Agent": "agent",
    "KnowledgeBase": "knowledge",
    "Live": "live",
    "open": "knowledge",
    "fit": "knowledge",
    "sweep": "experiments",
    "compare": "experiments",
    "draw_maze": "report.maze_picture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fcqldb' has no attribute {name!r}")
    return getattr(import_module(f"fcqldb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
