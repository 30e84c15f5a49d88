"""Fit the model to a batch, starting from the last one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fcqldb.model.basis import Basis, Effect, is_targeting
from fcqldb.model.batch import Batch
from fcqldb.model.construction import Construction
from fcqldb.model.doubt import Doubt
from fcqldb.model.drafting import Estimate, as_draft, with_table
from fcqldb.model.iteration import Values
from fcqldb.model.regression import Regression
from fcqldb.model.table import Table
from fcqldb.model.targets import Targets
from fcqldb.rules.columns import Flags, Floats, Integers
from fcqldb.rules.conditions import Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import Draft
from fcqldb.store.run import Run
from fcqldb.store.states import read_states
from fcqldb.store.writer import Evidence, Store

SWEEPS = 20
"""Of value iteration. Each round goes on from the last one's values."""
TABLE_WORK = 10_000
"""A Q table gets more sweeps of its own, which are cheap: up to so many pairs' worth of them."""
LEAST_RIDGE = 1e-3
"""In a sequence, as a share of a term's squares. Without it value iteration can diverge."""
INFLUENTIAL = 500
"""The evidence is checked on so many pairs."""
_PAIRS_AT_A_TIME = 2048


class Problem(NamedTuple):
    """What a model is fitted to."""

    store: Store
    batch: Batch
    discount: float
    most_features: int
    given: Sequence[Rule]
    """The user's rules, which are tried as features without a search."""


@dataclass(frozen=True)
class Model:
    """A fitted model."""

    draft: Draft
    values: Floats
    """Actions by the batch's states."""
    evidence: dict[Rule, Evidence]
    """For the rules that are new."""
    progress: float
    """About the share of the last model's residual variance that this one explains."""
    possible_errors: Callable[[Integers], Floats]
    """Of the values in some states, as draws by actions by states."""


def fit_model(problem: Problem, last: Draft | None, random: np.random.Generator) -> Model:
    """Choose the features and the shrinkages, solve for the values, and describe the result."""
    store, batch = problem.store, problem.batch
    targets = Targets(batch, last, store.policy, problem.discount)
    construction = Construction(store, batch, targets, random)
    kept, proposed = construction.offer(last, problem.given, searches=problem.most_features > 0)
    offered = [*kept, *proposed]

    last_figures = last.figures if last else {}
    basis = Basis(store.run, batch, construction.relevant_attributes(), last_figures, store.banned)
    regression = _regression(batch, basis, offered, targets)
    regression.start(targets.unexplained, last_figures, len(kept))
    if last is None:
        regression.settle(3)
    evidence, gain = construction.select(regression, offered, problem.most_features)
    regression.settle(1)
    features = [offered[each] for each in regression.chosen]
    basis.use(features)

    spread, variance = targets.variance**0.5, regression.variance * targets.variance
    first_fit = basis.values(regression.solution[None])[0].take(batch.cells)
    residuals = targets.standardised - first_fit
    table = Table(batch, residuals * spread, variance, targets.noise)
    terms = _targeting_terms(store.run, basis, features)
    costs = np.array([construction.cost(each) for each in features]) @ terms[regression.smooth :]
    targeting = _robust_evidence(batch, basis, regression, targets, residuals, terms) - float(costs)
    doubt = Doubt(batch, basis, regression, table, spread, random)
    solutions, values, fitted = _iterate(batch, basis, regression, table, doubt, targets)

    unit = targets.unit
    figures = {
        "fits": last_figures.get("fits", 0.0) + 1,
        "variance": variance * unit**2,
        "doubt": doubt.usual * unit,
        "untried doubt": doubt.untried * unit,
        "tabled": float(np.average(table.trust, weights=batch.pair_weights)),
        "pairs": float(len(batch.cells)),
        "evidence": max(targeting, table.evidence),
        **regression.priors,
        **basis.steepness(solutions[0]),
    }
    weights = (solutions[:, regression.smooth :] * unit).tolist()
    errors = (regression.errors[regression.smooth :] * targets.scale).tolist()
    supports = map(construction.support, features)
    described = list(map(Estimate, features, *weights, errors, supports))
    draft = as_draft(store.run, batch, basis, solutions * unit, described, figures)
    if table.action_misfit:
        added = (values - fitted).astype(float) * unit
        draft = with_table(draft, batch, added, doubt.errors() * unit)
        states = read_states(store.database, [cell.state_id for cell in draft.cells])
        draft = replace(draft, states=states)
    progress = 2 * gain / len(batch.cells)
    if not batch.is_sequence:  # The pairs' weights follow the variance, and so lag a fit behind.
        progress = max(progress, 1 - regression.variance / (targets.unexplained + 1e-30))
    return Model(
        draft, values[0].astype(float) * unit, evidence, progress,
        lambda states: doubt.possible_errors(states) * unit,
    )  # fmt: skip


def _regression(
    batch: Batch, basis: Basis, offered: Sequence[Effect], targets: Targets
) -> Regression:
    basis.use(offered)
    weights, values = targets.weights, targets.standardised
    gram = np.zeros((len(basis.groups),) * 2)
    for first in range(0, len(weights), _PAIRS_AT_A_TIME):
        pairs = slice(first, first + _PAIRS_AT_A_TIME)
        design = basis.design(batch.pair_states[pairs], batch.pair_actions[pairs])
        design *= np.sqrt(weights[pairs], dtype=np.float32)
        gram += design @ design.T
    sums, squares = basis.sums((weights * values)[None])[0], float(weights @ values**2)
    groups = basis.groups[: len(gram) - len(offered)]
    least_ridge = LEAST_RIDGE if batch.is_sequence else 0.0
    least_variance = targets.noise.variance / targets.variance if targets.noise else 0.0
    rows = min(len(values), float(batch.trials.sum()))
    return Regression(gram, sums, squares, rows, groups, least_ridge, least_variance)


def _robust_evidence(
    batch: Batch,
    basis: Basis,
    regression: Regression,
    targets: Targets,
    residuals: Floats,
    terms: Flags,
) -> float:
    """That for some terms, by the leave-one-out errors of the steps that it most rests on."""
    evidence, direction = regression.evidence(terms)
    influences = targets.weights * basis.values(direction[None])[0].take(batch.cells) ** 2
    pairs = np.sort(np.argsort(-influences, kind="stable")[:INFLUENTIAL])
    design = basis.design(batch.pair_states[pairs], batch.pair_actions[pairs])
    leverages = ((regression.posterior @ design) ** 2).sum(axis=0)
    return evidence / targets.unevenness(
        pairs, influences[pairs], residuals[pairs], leverages, regression.variance
    )


def _iterate(
    batch: Batch, basis: Basis, regression: Regression, table: Table, doubt: Doubt, targets: Targets
) -> tuple[Floats, Values, Values]:
    """Value iteration, for the values and for the hopeful values.

    Returns the terms' weights, the values, and those without the Q table and the bonus.
    """
    backup, weights, root = targets.backup, targets.weights, regression.posterior
    values = targets.start.astype(np.float32)
    bonus, sweeps, table_sweeps = np.zeros_like(values), 1, 0
    if batch.is_sequence:
        bonus[1], sweeps = doubt.bonus(), SWEEPS
        if batch.is_tabular and not table.is_empty:
            table_sweeps = min(TABLE_WORK // len(batch.cells), 10)
    for _ in range(sweeps):
        returns = np.array([batch.means(each) for each in backup.returns(values)])
        level = returns @ weights / weights.sum()
        solutions = basis.sums((returns - level[:, None]) * weights) @ root.T @ root
        solutions[:, 0] += level
        fitted = basis.values(solutions)
        at_pairs = fitted.reshape(2, -1)[:, batch.cells]
        values = table.added(fitted + bonus, returns - at_pairs)
        for _ in range(table_sweeps):
            values = table.added(fitted + bonus, backup.one_step(values) - at_pairs)
    if not batch.is_sequence:
        solutions[1] += doubt.bonus_weights()
    return solutions, values, fitted


def _targeting_terms(run: Run, basis: Basis, features: Sequence[Effect]) -> Flags:
    """Those by which an action is better in some states than in others."""
    smooth = basis.groups[: len(basis.groups) - len(features)]
    of_actions = [c != EVERY_ACTION or run.families.is_family(rule) for rule, c in features]
    return np.array([*map(is_targeting, smooth), *of_actions])
