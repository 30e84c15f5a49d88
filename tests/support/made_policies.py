"""Knowledge bases whose policy is written by the test, not learned."""

from contextlib import closing

import fcqldb
from fcqldb.rules.policy import LOG
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.actions import Action
from fcqldb.store.database import Database
from fcqldb.store.run import Run, write_run
from fcqldb.store.writer import TERMINATED, Evidence, Store


def made(
    path,
    attributes,
    actions,
    features=(),
    *,
    combine="sum",
    table=(),
    table_tier=1,
    prohibitions=(),
    visited=(),
    environment=(None, {}),
    drawing=None,
    offers=None,
):
    """Open a new run. `features` are (rule or its text, values), and maybe a tier.

    It is greedy, unless it has parameters for `drawing`, which may be none. `offers` names a
    column of allowed actions.
    """

    def parsed(rule):
        return parse_rule(rule, attributes) if isinstance(rule, str) else rule

    actions = [a if isinstance(a, Action) else Action(a, str(a)) for a in actions]
    run = Run("fcql", 0, *environment, combine, table_tier, {}, attributes, [], actions)
    with closing(Database(path, write=True)) as database, database.transaction():
        write_run(database, run)
        database.insert("list_role", [("allowed", offers)] if offers else [])
        store = Store(database)
        for rule, values, *tier in features:
            feature = store.adopt(parsed(rule), "given", Evidence(), *tier)
            for action, value in enumerate(values):
                store.set_f(feature, action, value)
        for state, values in dict(table).items():
            store.add_to_table(state)
            for action, value in enumerate(values):
                store.set_q(state, action, value)
        for rule, action in prohibitions:
            store.forbid(parsed(rule), action, Evidence())
        for state in visited:
            store.log_step(state, 0, None, 0.0, state, TERMINATED, LOG, None, None)
        for name, value in (drawing or {}).items():
            store.set_parameter(name, value)
        if drawing is None:
            unscored = [None] * 7
            contest = (None, store.now, store.now, False, *unscored, True, "the test made it")
            database.insert("contest", [contest])
        store.flush()
    return fcqldb.open(path)
