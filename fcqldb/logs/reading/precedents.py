"""Read a later table as the earlier logs were read, or refuse it where it cannot be."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import pandas as pd

from fcqldb.errors import Error
from fcqldb.logs.reading.log import Log
from fcqldb.logs.reading.roles import AS_JSON, Roles
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import NOT_AVAILABLE
from fcqldb.store.database import Database
from fcqldb.store.run import Run, with_long_fractions
from fcqldb.store.writer import OPEN
from fcqldb.tables.numerals import is_number
from fcqldb.tables.table import Table
from fcqldb.tables.values import FEW_NUMBERS


@dataclass(frozen=True)
class Precedents:
    """What a run already has. A new run has nothing."""

    attributes: dict[str, Attribute] = field(default_factory=dict)
    actions: Sequence[Action] = ()
    identifiers: dict[str, str] = field(default_factory=dict)
    """The kind of each column that has told rows apart, by its name in lower case."""
    empty: Collection[str] = ()
    """The attributes that have had no value yet, and so may still turn out to be numbers."""

    @classmethod
    def of(cls, database: Database, run: Run) -> "Precedents":
        """Those of a stored run."""
        kinds = {row.name.casefold(): row.kind for row in database.rows("logs/read_identifiers")}
        empty = {row.name for row in database.rows("logs/read_empty_attributes")}
        observed = with_long_fractions(database, run.observed)
        return cls({each.name: each for each in observed}, run.actions, kinds, empty)


def inherit_roles(database: Database, table: Table, roles: Roles) -> tuple[Roles, list[str]]:
    """Fill in the roles that the last log had and this one leaves out, and note which."""
    used = {*roles.named.values(), *roles.ignore, *roles.attributes}
    inherited: dict[str, Any] = {}
    last_roles = {row.role: row.value for row in database.rows("logs/read_last_roles")}
    columns = [value for role, value in last_roles.items() if role not in (*AS_JSON, "ends")]
    table.respell([*used, *columns, *json.loads(last_roles.get("adjust", "[]"))])
    for role, value in last_roles.items():
        if role in roles.given or (value in used and role != "unit"):
            continue
        if role in AS_JSON:
            inherited[role] = json.loads(value)
            if role == "adjust":
                table.require(inherited[role])
            continue
        is_here = value in table.names
        if role in ("unit", "allowed"):
            table.require([value])
        if role == "next_prefix":
            is_here = any(value + name in {*table.names} - used for name in table.names)
        elif role == "ends":
            is_here = not roles.is_sequence
        if is_here:
            inherited[role] = value
        elif not roles.is_sequence and role != "propensity":
            raise Error(
                f"The last log was read with {_option(role, value)}, but {table.name} has no such "
                "column. Give the options that link this log's rows into episodes."
            )
    options = [_option(role, last_roles[role]) for role in inherited]
    if not roles.key and (key := [row.name for row in database.rows("logs/read_last_key")]):
        spelled = {name.casefold(): name for name in table.names}
        if all(name.casefold() in spelled for name in key):
            inherited["key"] = tuple(spelled[name.casefold()] for name in key)
            options += [_option("key", name) for name in key]
        elif not roles.all_new:
            raise Error(
                f"Earlier logs have the key {' and '.join(key)}, which {table.name} lacks. Name "
                "another with --key COL, or give --key new if all its rows are new."
            )
    roles = replace(roles, **inherited)
    if not (last_roles or roles.is_sequence) and database.rows("logs/find_sequence", open=OPEN):
        raise Error(
            f"This knowledge base holds episodes of several steps, but nothing links the rows of "
            f"{table.name}. Name its episodes with --episode, and say how they end."
        )
    note = f"{table.name} was read as the last log was: {' '.join(options)}."
    return roles, [note] if options else []


def _option(role: str, value: str) -> str:
    values: Any = json.loads(value) if role in AS_JSON else [value]
    texts = [f"{name}={cost:g}" for name, cost in values.items()] if role == "cost" else values
    return " ".join(f"--{role.replace('_', '-')} {text}" for text in texts)


def refuse_respellings(database: Database, run: Run, log: Log) -> None:
    """Stop a log that writes YES for the earlier logs' yes, which would split their evidence."""
    actions = [action.value for action in log.actions]
    _compare(log, "the action", [action.value for action in run.actions], actions)
    known: dict[int, list[Any]] = defaultdict(list)
    for row in database.rows("logs/read_logged_values"):
        known[row.attribute_id].append(row.value)
    for index, (attribute, column) in enumerate(zip(log.attributes, log.columns, strict=True)):
        if column.dtype == object:
            _compare(log, f"{attribute.name} =", known[index], pd.unique(column))
            marks = set(known[index]) - {None}
            if marks and marks <= NOT_AVAILABLE and _are_amounts(pd.unique(column)):
                raise Error(
                    f"{log.name} has numbers in {attribute.name!r}, where earlier logs had only "
                    f"{min(marks)!r}, which was read as a category. Fit the logs into a new file, "
                    f"with this one first or with --missing {min(marks)}."
                )


def _are_amounts(distinct: Iterable[Any]) -> bool:
    texts = {str(each) for each in distinct if each is not None} - NOT_AVAILABLE
    return len(texts) > FEW_NUMBERS and all(map(is_number, texts))


def folded(text: str) -> str:
    """What is left of a category without the ways in which people type it differently."""
    return normalize("NFKC", text).casefold().strip(" .")


def _compare(log: Log, what: str, known: Iterable[Any], found: Iterable[Any]) -> None:
    """Single letters, and spellings that one log has side by side, are taken to differ."""
    before, now = (
        {each for each in values if isinstance(each, str) and len(each) > 1}
        for values in (known, found)
    )
    absent = {folded(text): text for text in sorted(before - now)}
    for text in sorted(now - before):
        if folded(text) in absent:
            raise Error(
                f"{log.name} has {what} {text!r} where this knowledge base has "
                f"{absent[folded(text)]!r}. Spell them alike, or rename one if they differ."
            )
