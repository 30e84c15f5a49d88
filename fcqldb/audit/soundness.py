"""The checks that need no learner: the file, its schema, and what follows from what it stores."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from operator import itemgetter

from fcqldb.audit.findings import Problem
from fcqldb.errors import Error
from fcqldb.rules.conditions import Rule
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.run import read_rules, read_run
from fcqldb.store.sql import migrations, query, statements
from fcqldb.store.states import digest

_EVENTS_AT_A_TIME = 20_000


def found_by(database: Database, name: str) -> Iterator[Problem]:
    """The problems that a query lists."""
    for row in database.rows(name):
        yield Problem(*row)


@cache
def _definitions(scripts: tuple[str, ...]) -> frozenset[tuple[str, str, str]]:
    with closing(sqlite3.connect(":memory:")) as model:
        for script in scripts:
            for statement in statements(script):
                model.execute(statement)
        return frozenset(model.execute(query("store/list_definitions")))


def changed_definitions(database: Database, *kinds: str) -> Iterator[Problem]:
    """The first object of these kinds that is not as the file's format has it."""
    scripts = (script for number, script in migrations().items() if number <= database.format)
    expected = _definitions(tuple(scripts))
    found = set(map(tuple, database.rows("store/list_definitions")))
    for objects, problem in (
        (expected - found, "is missing or was changed"),
        (found - expected, f"is no part of format {database.format}"),
    ):
        for name, kind, _ in sorted(each for each in objects if each[1] in kinds):
            yield Problem(None, "sqlite_schema", f"name = {name!r:.80}", f"the {kind} {problem}")
            return


def changed_states(database: Database) -> Iterator[Problem]:
    """The first state whose values are not those that its digest was made from."""
    execute = database.driver.execute
    size = database.row("audit/measure_states")
    values = map(itemgetter(0), execute(query("audit/list_state_values"), (size.attributes,)))
    checked = 0
    for state_id, stored in execute(query("audit/list_state_digests")):
        if digest(tuple(islice(values, size.attributes))) != stored:
            yield _state_problem(database, state_id, "its values do not give its digest")
            return
        checked += 1
    if checked * size.attributes != size.cells:
        yield Problem(None, "state_value", "any row", "a value belongs to no state or attribute")
    if checked < size.states and size.attributes:
        # Retention drops the values of the states to which nothing refers.
        used = database.row("store/select_used_states").query if size.has_dropped else None
        for (state_id,) in execute(
            f"SELECT state_id FROM ({used or 'SELECT state_id FROM state'}) AS used "
            "WHERE NOT EXISTS (SELECT 1 FROM state_value WHERE state_id = used.state_id) LIMIT 1"
        ):
            yield _state_problem(database, state_id, "it lacks its values")


def _state_problem(database: Database, state_id: int, problem: str) -> Problem:
    tick = database.row("audit/find_first_visit", state_id=state_id).tick
    return Problem(tick, "state", f"state_id = {state_id}", problem)


def wrong_rule_texts(database: Database) -> Iterator[Problem]:
    """The first live rule whose text is not that of its conditions."""
    attributes, rules = read_run(database).attributes, read_rules(database)
    for life in database.rows("audit/list_rule_texts"):
        rule = rules.get(life.feature_id, ())
        expected = rule_text(rule, attributes)
        if life.rule != expected and not _says(life.rule, rule, attributes):
            problem = f"rule is {life.rule!r:.200}, and its conditions say {expected!r:.200}"
            yield Problem(life.born_tick, "feature", f"feature_id = {life.feature_id}", problem)
            return


def _says(text: str, rule: Rule, attributes: Sequence[Attribute]) -> bool:
    """An older release wrote `x < 0.8` as `x <= 0.7999999999999999`."""
    with suppress(Error):
        return parse_rule(text, attributes) == rule
    return False


def wrong_gain_ratios(database: Database) -> Iterator[Problem]:
    """The first event whose gain ratio is not that of its class counts."""
    database.rows("construction/create_gain_ratios")
    after = -(2**63)
    while after is not None:
        after = database.row("audit/load_counts", after=after, most=_EVENTS_AT_A_TIME).last
        for problem in found_by(database, "audit/check_gain_ratios"):
            yield problem
            return
