"""Load the named queries and the migrations."""

import re
import sqlite3
from collections import defaultdict
from functools import cache
from importlib.resources import files

_HEADING = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_CODE = re.compile(r"^\s*\w", re.MULTILINE)


@cache
def query(name: str) -> str:
    """The text of `topic/verb_noun`: a file of its own, or a part of `queries/<topic>.sql`."""
    own = files("fcqldb_queries").joinpath(f"{name}.sql")
    if own.is_file():
        return own.read_text(encoding="utf-8")
    topic, _, heading = name.partition("/")
    return _small_queries(topic)[heading]


@cache
def _small_queries(topic: str) -> dict[str, str]:
    text = files("fcqldb_queries").joinpath(f"{topic}.sql").read_text(encoding="utf-8")
    _, *parts = _HEADING.split(text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def query_names(topic: str) -> list[str]:
    """The names of the queries in one topic's folder, without the topic."""
    entries = files("fcqldb_queries").joinpath(topic).iterdir()
    return sorted(entry.name[:-4] for entry in entries if entry.name.endswith(".sql"))


@cache
def migrations() -> dict[int, str]:
    """Each format's script: the files of `schema/` that start with its number, in name order."""
    scripts: dict[int, str] = defaultdict(str)
    for entry in sorted(files("fcqldb_schema").iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".sql") and entry.name[:4].isdigit():
            scripts[int(entry.name[:4])] += entry.read_text(encoding="utf-8")
    return dict(scripts)


@cache
def statements(script: str) -> tuple[str, ...]:
    """Split a script, because the driver's `executescript` would commit."""
    found, pending = [], ""
    for line in script.splitlines(keepends=True):
        pending += line
        if ";" in line and sqlite3.complete_statement(pending):
            found.append(pending)
            pending = ""
    if sqlite3.complete_statement(f"{pending}\n;") and _CODE.search(pending):
        found.append(pending)
    return tuple(found)
