"""Knowledge bases that have published a draft which the test wrote."""

from contextlib import closing

import fcqldb
from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.drafts import CHOOSE, SCORE, Cell, Draft, Entry, Member
from fcqldb.rules.text import parse_rule
from fcqldb.store.database import Database
from fcqldb.store.drafts import Result, publish_features, record_contest, write_draft
from fcqldb.store.writer import Store
from tests.support.made_policies import made


def published(path, attributes, actions, short=None, model=None, drawing=None, **bounds):
    """Open a new run that has published the `short` policy, or else the `model`.

    Each is a dict of the arguments of `_draft`. The other keywords are those of `made`.
    """
    made(path, attributes, actions, drawing=drawing or {}, **bounds).close()
    with closing(Database(path, write=True)) as database, database.transaction():
        store, key = Store(database), None
        for kind, parts in (("model", model), ("short", short)):
            if parts is not None:
                draft = _draft(store, **parts)
                key = write_draft(store, draft, kind, key, {})
        record_contest(store, key, drawing is not None, Result(), True, "the test made it")
        publish_features(store, draft)
    return fcqldb.open(path)


def _draft(
    store, lines=(), scores=(), inputs=(), waves=(), contrasts=(), terms=(), table=(), resolution=0
):
    """A line is a list of (rule, action, value), and a score is (rule, each action's value)."""

    def parsed(read):
        return parse_rule(read, store.run.attributes) if isinstance(read, str) else read

    def entry(kind, members):
        members = [Member(parsed(rule), action, value) for rule, action, value in members]
        return Entry(kind, "", "", False, "", None, None, None, None, members)

    entries = [entry(CHOOSE, line) for line in lines]
    for rule, values in scores:
        entries.append(entry(SCORE, [(rule, *each) for each in enumerate(values)]))
    states = {store.state_ids[state]: state for state in table}
    cells = [
        Cell(key, action, value, 0.0, 1, 0.0)
        for key, state in states.items()
        for action, value in enumerate(table[state])
    ]
    scorecard = ArrayScorecard(list(map(parsed, inputs)), waves, contrasts, terms)
    names = list(map(str, contrasts))
    return Draft(entries, scorecard, names, {"resolution": resolution}, (), cells, states)
