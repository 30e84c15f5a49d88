"""One round of construction: search the residual, select terms, refit, and repeat while it pays."""

from collections.abc import Iterable, Sequence

import numpy as np

from fcqldb.learners.fitted.design import ALL, Term
from fcqldb.learners.fitted.search import Candidate, Search
from fcqldb.learners.fitted.selection import Selection
from fcqldb.learners.fitted.values import Fit, Iteration
from fcqldb.rules.conditions import Rule, conjunction
from fcqldb.rules.text import rule_text
from fcqldb.store.writer import Evidence, Store

_RIVALS = 3
_PASSES = 6
_PROGRESS = 0.93
"""Another pass follows one that leaves no more than this share of the variance."""
_EXAMPLES = 3000
_LEAST_PARENTS = 8
_DEPTH = 8
_BEAM = 25


class Construction:
    """Finds a better set of terms, and keeps the evidence for each rule that comes or goes."""

    def __init__(self, store: Store, iteration: Iteration, most_features: int, seed: int) -> None:
        self._store = store
        self._iteration = iteration
        self._random = np.random.default_rng([store.run.seed, seed])
        self._free = [f.rule for f in store.policy.features.values() if f.pinned]
        self._most_features = max(most_features - len(self._free) + 1, 0)
        self.arrivals: dict[Rule, Evidence] = {}
        self.departures: dict[Rule, Evidence] = {}

    def improve(self, fit: Fit, work: float) -> Fit:
        """Spend about `work` rows of screening, and more for as long as the misfit falls fast."""
        for _ in range(_PASSES):
            before = fit.variance
            terms = self._select(fit, work)
            if terms == list(fit.terms):
                break
            fit = self._iteration.run(terms)
            if fit.variance > _PROGRESS * before:
                break
        return fit

    def _select(self, fit: Fit, work: float) -> list[Term]:
        live = fit.design.rules
        shortened = list(dict.fromkeys(short for rule in live for short in _shortenings(rule)))
        search = Search(self._store.database, fit, int(_EXAMPLES + work / 100), self._random)
        found = self._beam(search, fit, list(dict.fromkeys([*live, *shortened])), work)
        # Where a live rule is split, the other part may be the one to keep.
        opposites = [c.opposite for c in found if c.parent and c.parent in live]
        rules = [*(candidate.rule for candidate in found), *opposites, *shortened]
        rules += [plain for rule in live for plain in _affirmations(rule)]
        rules = [rule for rule in [*self._free, *rules] if rule not in self._store.banned]
        selection = Selection(fit, rules, self._free, search.conditions)
        terms = selection.run(self._most_features)
        self._note(search, found, selection, live, terms)
        return terms

    def _beam(self, search: Search, fit: Fit, pool: list[Rule], work: float) -> list[Candidate]:
        """Extend the live rules, then the best of those extensions, and so on.

        Some rules, such as a multiplexer's, show little evidence until they are whole.
        """
        width = max(int(work / search.work_per_parent), _LEAST_PARENTS)
        parents = [(), *self._most_misfit(fit, [rule for rule in pool if rule], width // 2)]
        found: dict[Rule, Candidate] = {}
        tried, best = set(pool), -np.inf
        for _ in range(_DEPTH):
            shortlist = search.shortlist(parents)
            for candidate in shortlist:
                found.setdefault(candidate.rule, candidate)
            top = max((candidate.score for candidate in shortlist), default=-np.inf)
            if top <= best:
                break
            best = top
            untried = [candidate.rule for candidate in shortlist if candidate.rule not in tried]
            parents = untried[: min(max(width // 4, 3), _BEAM)]
            tried.update(parents)
        return list(found.values())

    def _most_misfit(self, fit: Fit, rules: list[Rule], count: int) -> list[Rule]:
        """Draw parents, favouring the rules whose steps are fitted worst."""
        if len(rules) <= count:
            return rules
        sample = fit.design.sample
        squares = sample.weights * fit.residuals**2 / fit.variance
        misfit = sample.matrix(rules) @ np.bincount(sample.pair_states, squares, len(sample.states))
        keys = np.round(misfit, 6) ** 0.5 / self._random.exponential(size=len(rules))
        return [rules[index] for index in np.argsort(-keys, kind="stable")[:count]]

    def _note(
        self,
        search: Search,
        found: Sequence[Candidate],
        selection: Selection,
        live: Sequence[Rule],
        terms: Sequence[Term],
    ) -> None:
        actions: dict[Rule, int] = {}
        for rule, action in terms:
            actions.setdefault(rule, action)
        actions |= {c.rule: c.action for c in found if c.rule in actions}
        by_gain_ratio = sorted(found, key=lambda candidate: -candidate.gain_ratio)
        for rule in (rule for rule in actions if rule not in live):
            action = actions[rule]
            gain_ratio, counts = search.class_counts(rule, action)
            rivals = [c for c in by_gain_ratio if c.action == action and c.rule != rule]
            self.arrivals[rule] = Evidence(
                action=None if action == ALL else action,
                gain_ratio=gain_ratio,
                score=round(selection.evidence[rule], 3),
                class_counts=counts,
                rivals=[(rival.rule, rival.gain_ratio) for rival in rivals[:_RIVALS]],
            )
        for rule in (rule for rule in live if rule not in actions):
            reason = "too little evidence"
            if rule in selection.crowded_out:
                reason = "weakest of more than max_features"
            elif selection.replaced.get(rule, rule) in actions:
                heir = rule_text(selection.replaced[rule], self._store.policy.attributes)
                reason = f"replaced by {heir}"
            self.departures[rule] = Evidence(
                score=round(selection.evidence[rule], 3), reason=reason
            )


def _shortenings(rule: Rule) -> Iterable[Rule]:
    return (rule[:index] + rule[index + 1 :] for index in range(len(rule)))


def _affirmations(rule: Rule) -> Iterable[Rule]:
    """The rule with one `!=` turned to `=`, which beside its parent can say the same."""
    for index, condition in enumerate(rule):
        if condition.op == "!=":
            yield conjunction([*rule[:index], condition._replace(op="="), *rule[index + 1 :]])
