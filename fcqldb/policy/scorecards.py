"""Fit the default of a short policy: one action, a scorecard, or for ordered actions a formula."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import floor, log10
from typing import Literal

import numpy as np
from scipy.linalg import orth
from scipy.special import entr, expit

from fcqldb.policy.form import DOUBLING, Score, ShortPolicy
from fcqldb.policy.losses import Losses
from fcqldb.rules.columns import Floats
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.scorecard import Input
from fcqldb.search.examples import priority_sample

MISTAKES = 4000
"""So many of the wrong actions in the table stand for all."""
SCORED_ACTIONS = 16
"""Of more actions, only those that are most often best get terms of their own."""
DROPS_TRIED = 3
"""Wald's test underrates a term that settles a choice, so the least so many are tried without."""
RIDGE = 1e-6
"""It keeps the weights finite where the terms can tell every choice apart."""
FALLBACKS = 5
"""A default names so many actions in order, and more only if masks rule all of those out."""

Form = Literal["highest", "formula", "draw"]
"""How scores choose an action."""


def ranking(losses: Losses, first: int = 0) -> tuple[Score, ...]:
    """Constants that order the best actions by their mean values, with the one at `first` on top.

    Of actions that have parts, each part of the top one gets a point.
    """
    offered = losses.allowed @ losses.shares
    lost = losses.table.sum(axis=1) / np.where(offered > 0, offered, 1.0)
    lost[offered == 0] = 2 * lost.max() + 1e-300
    if first:
        lost[np.argsort(lost, kind="stable")[first]] = lost.min() - np.ptp(lost)
    contrasts, order = losses.run.contrasts, np.argsort(lost, kind="stable")
    if len(contrasts.choices) > 1:
        return tuple(Score((), part, 1.0) for part in contrasts.parts_of(int(order[0])))
    needed = int(losses.allowed[order].argmax(axis=0).max()) + 1
    leads = lost.max() - lost
    leads[order[max(needed, FALLBACKS) :]] = 0.0
    return tuple(Score((), each, _rounded(leads[a], 4)) for a, each in enumerate(contrasts.singles))


class ScorecardFitter:
    """A logistic loss sets each wrong action against the best, weighted by what it would lose.

    A term's *lead* is how much more it gives the wrong action than the best one.
    """

    def __init__(
        self, losses: Losses, reads: Sequence[Input], form: Form, random: np.random.Generator
    ) -> None:
        """A formula is a scorecard too: the level nearest x has most `level * x - level² / 2`."""
        self._contrasts, self._form = losses.run.contrasts, form
        contrasts, as_formula = self._contrasts, form == "formula"
        regrets = losses.table - losses.table.min(axis=0, where=losses.allowed, initial=np.inf)
        regrets *= losses.allowed
        sizes = regrets
        if form == "draw":  # Near ties matter too.
            is_other = losses.allowed & (np.arange(len(regrets))[:, None] != losses.best)
            sizes = regrets + is_other * losses.shares * losses.temperature
        places, weights = priority_sample(sizes.ravel(), MISTAKES, random)
        wrong, situations = np.unravel_index(places, regrets.shape)
        best, gaps = losses.best[situations], regrets.take(places) / losses.shares[situations]
        self._weights = weights / (weights.sum() or 1.0)
        self._usual_regret = self._weights @ gaps
        self._chances = expit(-gaps / losses.temperature) if form == "draw" else np.zeros(len(gaps))
        """How often each wrong action should be taken, in a choice between it and the best."""
        if as_formula:
            assert contrasts.level is not None and contrasts.square is not None
            self._constants, self._usable = [contrasts.square, contrasts.level], [contrasts.level]
        else:
            self._constants = self._usable = _scored_contrasts(losses)
        self._leads = contrasts.factors[:, wrong] - contrasts.factors[:, best]
        plain = [read for read in reads if not losses.run.families.is_family(read)]
        own = [read for read in reads if losses.run.families.is_family(read) and not as_formula]
        inputs = np.array([losses.input(read) for read in plain], float).reshape(
            -1, len(losses.best)
        )
        self._centres = dict(zip(plain, inputs @ losses.shares, strict=True))
        self._inputs = inputs[:, situations] - (inputs @ losses.shares)[:, None]
        own_inputs = (np.asarray(losses.input(read), float) for read in own)
        own_leads = [each[wrong, situations] - each[best, situations] for each in own_inputs]
        self._own_leads = np.reshape(own_leads, (len(own), len(wrong)))
        self._candidates = [Score(read, each, 0.0) for read in plain for each in self._usable]
        self._candidates += [Score(read, EVERY_ACTION, 0.0) for read in own]
        self._chosen: list[int] = []
        """The candidates in the scorecard, whose rows follow the constants' in the design."""
        self._design = self._leads[self._constants]
        self._solution = np.zeros(len(self._constants))

    def growing(self) -> Iterator[ShortPolicy]:
        """Scorecards with one more term each time."""
        sizes = np.array([candidate.size for candidate in self._candidates])
        while len(self._chosen) < len(sizes):
            promise = self._promise() / sizes
            promise[self._chosen] = 0.0
            added = int(promise.argmax())
            if promise[added] <= 0:
                return
            self._chosen.append(added)
            self._design = np.vstack([self._design, self._lead_of(added)])
            self._solution, _ = self._fitted(self._design, np.append(self._solution, 0.0))
            yield from self._policy()

    def shrinking(self) -> Iterator[ShortPolicy]:
        """Then with one less each time, as later terms may have made earlier ones needless."""
        first = len(self._constants)
        while len(self._chosen) > 1:
            hessian = (self._design * self._curvatures()) @ self._design.T
            variances = np.linalg.pinv(hessian, hermitian=True).diagonal() + 1e-300
            sizes = [self._candidates[each].size for each in self._chosen]
            needs = (self._solution**2 / variances)[first:] / sizes
            tried = []
            for place in np.argsort(needs, kind="stable")[:DROPS_TRIED].tolist():
                design = np.delete(self._design, first + place, axis=0)
                solution, loss = self._fitted(design, np.delete(self._solution, first + place))
                tried.append((loss, place, design, solution))
            _, place, self._design, self._solution = min(tried, key=lambda each: each[:2])
            del self._chosen[place]
            yield from self._policy()

    def _fitted(self, design: Floats, start: Floats) -> tuple[Floats, float]:
        return _logistic(design, self._weights, self._chances, start)

    def _policy(self) -> Iterator[ShortPolicy]:
        """That of the present solution, unless it is a formula without a peak."""
        solution, terms = self._solution, [Score((), each, 0.0) for each in self._constants]
        terms += [self._candidates[each] for each in self._chosen]
        if self._form == "draw":
            yield ShortPolicy((), self._written(terms, solution * DOUBLING, 1.0), DOUBLING)
        elif self._form == "highest":  # In units of reward, as nearly as one factor gives them.
            unit = self._usual_regret / (self._weights @ np.abs(solution @ self._design) + 1e-300)
            yield ShortPolicy((), self._written(terms, solution * unit, unit))
        elif solution[0] < 0:
            spacing = np.diff(np.unique(self._contrasts.factors[self._usable[0]])).min()
            yield ShortPolicy((), self._written(terms, solution * -0.5 / solution[0], spacing))

    def _curvatures(self) -> Floats:
        chances = expit(self._solution @ self._design)
        return np.asarray(self._weights * (chances * (1 - chances) + 1e-3))

    def _promise(self) -> Floats:
        """For each candidate, twice what one Newton step on all weights would take off the loss."""
        design, leads, curvatures = self._design, self._leads[self._usable].T, self._curvatures()
        pulls = self._weights * (expit(self._solution @ design) - self._chances)
        gradients = np.append((self._inputs * pulls) @ leads, self._own_leads @ pulls)
        plain, own = (self._inputs**2 * curvatures) @ leads**2, self._own_leads**2 @ curvatures
        # Only the part of a candidate that the chosen terms cannot express counts.
        roots = np.sqrt(curvatures)
        spanned = orth((design * roots).T) * roots[:, None]
        shared = [((self._inputs @ (spanned * each[:, None])) ** 2).sum(axis=1) for each in leads.T]
        whole = np.append(plain, own)
        new = whole - np.append(
            np.transpose(shared), ((self._own_leads @ spanned) ** 2).sum(axis=1)
        )
        return np.asarray(gradients**2 / (np.maximum(new, 1e-3 * whole) + 1e-300))

    def _lead_of(self, candidate: int) -> Floats:
        plain = len(self._inputs) * len(self._usable)
        if candidate >= plain:
            return np.asarray(self._own_leads[candidate - plain])
        place, usable = divmod(candidate, len(self._usable))
        return np.asarray(self._inputs[place] * self._leads[self._usable[usable]])

    def _written(self, terms: Sequence[Score], weights: Floats, unit: float) -> tuple[Score, ...]:
        """Weights of two digits, for inputs that are not centred. Constants make up for both."""
        constants: dict[int, float] = defaultdict(float)
        scores = []
        for (read, contrast, _), weight in zip(terms, weights.tolist(), strict=True):
            if read:
                scores.append(Score(read, contrast, _rounded(weight, 2)))
                constants[contrast] -= scores[-1].weight * float(self._centres.get(read, 0.0))
            else:
                constants[contrast] += weight
        decimals = 1 - floor(log10(unit))
        rounded = [
            Score((), c, -0.5 if c == self._contrasts.square else round(constants[c], decimals))
            for c in self._constants
        ]
        return tuple(score for score in (*rounded, *scores) if score.weight)


def _scored_contrasts(losses: Losses) -> list[int]:
    """Those that a scorecard gives terms. Of a part with two values, one is enough."""
    contrasts, scored = losses.run.contrasts, list[int]()
    for values in contrasts.choices:
        how_often_best = contrasts.factors[values][:, losses.best] @ losses.shares
        most_often = np.argsort(-how_often_best, kind="stable")[:SCORED_ACTIONS]
        scored += values[1:] if len(values) == 2 else [values[i] for i in sorted(most_often)]
    return scored


def _logistic(
    design: Floats, weights: Floats, aims: Floats, solution: Floats
) -> tuple[Floats, float]:
    """By Newton's method: the solution, and the divergence of its chances from some aims."""
    scales = np.sqrt(design**2 @ weights) + 1e-300
    design, solution = design / scales[:, None], solution * scales
    least = entr(aims) + entr(1 - aims)

    def loss(solution: Floats) -> float:
        leads = solution @ design
        divergences = np.logaddexp(0, leads) - aims * leads - least
        return float(weights @ divergences + RIDGE * solution @ solution / 2)

    now = loss(solution)
    for _ in range(8):
        chances = expit(solution @ design)
        gradient = design @ (weights * (chances - aims)) + RIDGE * solution
        hessian = (design * (weights * chances * (1 - chances))) @ design.T
        step = np.linalg.solve(hessian + RIDGE * np.eye(len(design)), gradient)
        while (after := loss(solution - step)) > now * (1 + 1e-12):
            step /= 2
        solution, before, now = solution - step, now, after
        if after > 0.98 * before:
            break
    return solution / scales, now


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
