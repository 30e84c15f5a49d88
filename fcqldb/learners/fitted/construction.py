"""Construction: search the residuals, select terms, refit, and repeat while that pays."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.choices import evidence_for
from fcqldb.learners.fitted.design import ALL, Term, rules_of
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.sample import LEVEL, Sample
from fcqldb.learners.fitted.selection import Selection
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.rules.text import rule_text
from fcqldb.search.beam import Search
from fcqldb.search.conditions import cuts_near
from fcqldb.search.examples import Examples
from fcqldb.store.writer import Evidence, Store


class Construction:
    """Finds a better set of terms, and keeps the evidence for each feature that comes or goes."""

    def __init__(
        self, store: Store, most_features: int, random: np.random.Generator, polishes: bool
    ) -> None:
        """`polishes` says whether to try the cuts near those in use too."""
        self._store, self._random, self._polishes = store, random, polishes
        self.conditions = 0
        """How many the last search had to choose among."""
        self._live = {feature.rule for feature in store.policy.features.values()}
        self._free = [f.rule for f in store.policy.features.values() if f.pinned]
        self._most_features = max(most_features - len(self._free) + 1, 0)
        self.arrivals: dict[Rule, Evidence] = {}
        self.departures: dict[Rule, str] = {}

    def improve(self, fit: Fit, work: float, refit: Callable[[list[Term]], Fit]) -> Fit:
        """Spend about `work` rows of screening, and more for as long as the misfit falls fast."""
        for _ in range(constants.PASSES):
            terms, share_left = self._select(fit, work)
            if terms != list(fit.terms):
                fit = refit(terms)
            if share_left > constants.PROGRESS:
                break
        return fit

    def search(self, fit: Fit, work: float) -> Search:
        """A search of what a fit leaves unexplained."""
        sample, known = fit.sample, rules_of(fit.terms)
        residuals = np.round(fit.residuals / np.sqrt(fit.variance), 6)
        examples = Examples(sample.pair_states, sample.pair_actions, sample.weights, residuals)
        examples = examples.thinned(int(constants.EXAMPLES + work / 100), self._random)
        search = Search(self._store.database, sample.columns, examples, known, self._random)
        self.conditions = search.conditions
        return search

    def _select(self, fit: Fit, work: float) -> tuple[list[Term], float]:
        search, known = self.search(fit, work), rules_of(fit.terms)
        shortened = [short for rule in known for short in _shortenings(rule)]
        found = search.beam(list(dict.fromkeys([*known, *shortened])), work)
        # Where a known rule is split, the other part may be the one to keep.
        opposites = [c.opposite for c in found if c.parent and c.parent in known]
        rules = [*self._free, *(candidate.rule for candidate in found), *opposites, *shortened]
        rules += [plain for rule in known for plain in _affirmations(rule)]
        if self._polishes:
            rules += [near for rule in _features(fit.terms) for near in _nudges(rule, fit.sample)]
        rules = [rule for rule in map(affirmed, rules) if rule not in self._store.banned]
        slopes = fit.sample.slopes + [LEVEL] * fit.sample.is_level
        selection = Selection(fit, [*rules, *slopes], self._free, search.conditions)
        terms = selection.run(self._most_features)
        self._note(search, selection, _features(fit.terms), _features(terms))
        return terms, selection.share_left

    def _note(
        self, search: Search, selection: Selection, before: list[Rule], after: list[Rule]
    ) -> None:
        new = [rule for rule in after if rule not in before and rule not in self._live]
        self.arrivals |= evidence_for({rule: selection.choices[rule] for rule in new}, search)
        for rule in (rule for rule in before if rule not in after):
            heir, reason = selection.replaced.get(rule), "too little evidence"
            if rule in selection.crowded_out:
                reason = "weakest of more than max_features"
            elif heir == rule:
                reason = "it says how good a state is, and not what to do there"
            elif isinstance(heir, tuple) and heir in after:
                reason = f"replaced by {rule_text(heir, self._store.policy.attributes)}"
            self.departures[rule] = reason


def affirmed(rule: Rule) -> Rule:
    """The plainest rule that says the same, beside the actions' overall values.

    One `!=` alone becomes `=`, and `a = 1 AND a = b` becomes `a = 1 AND b = 1`.
    """
    fixed = {c.attribute: c.value for c in rule if c.op == "=" and c.value is not None}
    for pair, value in fixed.items():
        if isinstance(pair, Derived) and not pair.weight and value == 1:
            for one, other in (pair[:2], pair[1::-1]):
                if one in fixed:
                    rest = [condition for condition in rule if condition.attribute != pair]
                    return affirmed(conjunction([*rest, Condition(other, "=", fixed[one])]))
    return next(iter(_affirmations(rule)), rule) if len(rule) == 1 else rule


def _features(terms: Sequence[Term]) -> list[Rule]:
    return rules_of(term for term in terms if term.action != ALL)


def _shortenings(rule: Rule) -> Iterable[Rule]:
    return (rule[:index] + rule[index + 1 :] for index in range(len(rule)))


def _nudges(rule: Rule, sample: Sample) -> Iterable[Rule]:
    """The rule with one threshold moved past a small share of the states."""
    for index, condition in enumerate(rule):
        if condition.op in THRESHOLDS:
            for cut in cuts_near(sample.columns.array(condition.attribute), condition.value):
                yield conjunction(
                    [*rule[:index], condition._replace(value=cut), *rule[index + 1 :]]
                )


def _affirmations(rule: Rule) -> Iterable[Rule]:
    """The rule with one `!=` turned to `=`, which beside its parent can say the same."""
    for index, condition in enumerate(rule):
        if condition.op == "!=":
            yield conjunction([*rule[:index], condition._replace(op="="), *rule[index + 1 :]])
