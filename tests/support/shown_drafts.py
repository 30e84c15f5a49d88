"""Drafts with the words and figures that a round gives them, written by the test."""

from contextlib import closing

from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.drafts import Cell, Draft, Entry, Member
from fcqldb.rules.text import parse_rule
from fcqldb.store.database import Database
from fcqldb.store.drafts import Result, publish_features, record_contest, write_draft
from fcqldb.store.writer import Store


def entry(run, kind, rule, values, text="", effect=None, error=None, share=None):
    """`values` are by the actions' names."""
    names = [action.name for action in run.actions]
    members = [Member(parse_rule(rule, run.attributes), names.index(n), values[n]) for n in values]
    contrast = next(iter(values), "every action")
    return Entry(kind, rule, contrast, False, text or rule, effect, error, None, share, members)


def draft(run, entries, inputs=(), waves=(), terms=(), **figures):
    """The contrast of a term is the index of its action."""
    names = [action.name for action in run.actions]
    contrasts = [[float(name == other) for other in names] for name in names]
    return Draft(entries, ArrayScorecard(inputs, waves, contrasts, terms), names, figures)


def publish(path, model=None, short=None, table=(), temperature=None):
    """Publish the short policy, or else the model, whose Q table has a row for some states."""
    with closing(Database(path, write=True)) as database, database.transaction():
        store, key = Store(database), None
        if table:
            states = {store.state_ids[state]: state for state in table}
            cells = [
                Cell(state_id, action, value, value, 1, 0.0)
                for state_id, state in states.items()
                for action, value in enumerate(table[state])
            ]
            model = Draft(**{**vars(model), "cells": cells, "states": states})
        for kind, each in (("model", model), ("short", short)):
            key = key if each is None else write_draft(store, each, kind, key, {})
        record_contest(store, key, temperature is not None, Result(), True, "the test made it")
        store.set_parameter("temperature", temperature or 0.0)
        publish_features(store, short or model)
