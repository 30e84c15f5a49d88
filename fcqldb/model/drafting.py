"""A model as a draft, which can be stored and can act, and back again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcqldb.errors import Error
from fcqldb.model.basis import Basis, Effect
from fcqldb.model.batch import Batch
from fcqldb.rules.columns import ArrayScorecard, Floats, batch_values
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import LEVEL, SCORE, Cell, Draft, Entry, Member
from fcqldb.rules.policy import Policy
from fcqldb.rules.scorecard import Term
from fcqldb.rules.text import parse_rule
from fcqldb.store.run import Run


class Estimate(NamedTuple):
    """A feature with its weight in the values and in the hopeful values."""

    feature: Effect
    weight: float
    hope: float
    standard_error: float
    support: int


def as_draft(
    run: Run,
    batch: Batch,
    basis: Basis,
    solutions: Floats,
    features: Sequence[Estimate],
    figures: Mapping[str, float],
) -> Draft:
    """`solutions` weigh the terms for the values, and for the hopeful values."""
    entries = [_entry(run, each, len(batch.states)) for each in features]
    waves, weights = basis.in_own_units(solutions)
    # A feature of the level is no action's, so it is stored as an input.
    levels = [each for each, entry in zip(features, entries, strict=True) if entry.kind == LEVEL]
    first = len(basis.inputs)
    weights = np.insert(weights, [first] * len(levels), 0.0, axis=2)
    for place, each in enumerate(levels, start=first):
        weights[:, EVERY_ACTION, place] = each.weight, each.hope
    inputs = [*basis.inputs, *(each.feature.rule for each in levels)]
    used = np.union1d(np.flatnonzero(weights.any(axis=(0, 2))), [EVERY_ACTION])
    weights = weights[:, used]
    contrasts, columns = np.nonzero(weights.any(axis=0))
    values, hopes = weights[:, contrasts, columns].tolist()
    terms = list(map(Term, columns.tolist(), contrasts.tolist(), values))
    scorecard = ArrayScorecard(inputs, waves, run.contrasts.factors[used].tolist(), terms)
    return Draft(entries, scorecard, [run.contrasts.names[each] for each in used], figures, hopes)


def _entry(run: Run, estimate: Estimate, steps: int) -> Entry:
    (rule, contrast), weight, hope, error, support = estimate
    is_family, members = run.families.is_family(rule), []
    if is_family:
        members = [Member(r, a, weight, hope) for a, r in run.families.members(rule).items()]
    elif contrast != EVERY_ACTION:
        factors = enumerate(run.contrasts.factors[contrast].tolist())
        members = [Member(rule, action, weight * f, hope * f) for action, f in factors if f]
    text, name = run.families.text(rule), run.contrasts.names[contrast]
    kind = SCORE if members else LEVEL
    return Entry(
        kind, text, name, is_family, text, weight, error, support, support / steps, members
    )


def with_table(draft: Draft, batch: Batch, added: Floats, errors: Floats) -> Draft:
    """The draft with what the Q table adds to the values and the hopeful values."""
    offered = np.zeros(errors.shape, bool)
    np.logical_or.at(offered.T, batch.situation_states, batch.allowed.T)
    places, actions = np.nonzero((added.any(axis=0) & batch.recurs).T)
    ids, steps = batch.state_ids[places].tolist(), batch.by_cell(batch.repeats).astype(int)
    known_errors = np.where(offered[actions, places], errors[actions, places], np.array(None))
    columns = actions, *added[:, actions, places], steps[actions, places], known_errors
    return replace(draft, cells=list(map(Cell, ids, *(each.tolist() for each in columns))))


def estimates(
    draft: Draft, bounds: Policy, batch: Batch, hopeful: bool = False
) -> tuple[Floats, Floats]:
    """A model's values without its Q table and with it, as actions by the batch's states."""
    terms = replace(draft, cells=(), states={}).policy(bounds, hopeful)
    fitted = batch_values(terms, batch.columns, np.float32)
    if not draft.cells:
        return fitted, fitted
    ids, actions, values, hopes, *_ = map(np.array, zip(*draft.cells, strict=True))
    places = np.minimum(batch.state_ids.searchsorted(ids), batch.size - 1)
    is_here, whole = batch.state_ids[places] == ids, fitted.copy()
    whole[actions[is_here], places[is_here]] += (hopes if hopeful else values)[is_here]
    return fitted, whole


def features_of(run: Run, draft: Draft) -> dict[Effect, Entry]:
    """The features of a stored model."""
    found = {}
    for entry in draft.entries:
        with suppress(Error, KeyError):  # A new action or setting may have changed the families.
            rule = parse_rule(entry.rule, run.families.attributes)
            found[Effect(rule, run.contrasts.places[entry.contrast])] = entry
    return found
