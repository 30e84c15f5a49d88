"""The named queries of `queries/cookbook/`. Each opens with the question that it answers."""

import re
from collections.abc import Collection

from fcqldb.errors import Error, unknown
from fcqldb.store.sql import query, query_names
from fcqldb.terminal import Rows


def recipes() -> Rows:
    """Each query's name, parameters and question."""
    rows = []
    for name in query_names("cookbook"):
        text = query(f"cookbook/{name}")
        question = text.removeprefix("-- ").partition("?")[0] + "?"
        rows.append((name, ", ".join(_parameters(text)), question))
    return Rows(["name", "parameters", "question"], rows)


def recipe_text(name: str) -> str:
    """The SQL of a query."""
    if name not in query_names("cookbook"):
        raise unknown("query", name, query_names("cookbook"))
    return query(f"cookbook/{name}")


def recipe(name: str, given: Collection[str]) -> str:
    """The SQL of a query, once the names of the parameters given for it are found right."""
    text = recipe_text(name)
    needed = _parameters(text)
    for parameter in given:
        if parameter not in needed:
            raise unknown(f"parameter of {name}", parameter, needed)
    for parameter in needed:
        if parameter not in given:
            raise Error(f"{name} needs a value for its parameter {parameter!r}.")
    return text


def _parameters(text: str) -> list[str]:
    return sorted(set(re.findall(r":([a-z_]+)", text)))
