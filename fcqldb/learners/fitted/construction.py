"""Construction: search the residuals, select terms, refit, and repeat while that pays."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.choices import Choice, evidence_for
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.prices import Conditions
from fcqldb.learners.fitted.sample import LEVEL, Slope
from fcqldb.learners.fitted.selection import Selection
from fcqldb.learners.fitted.terms import (
    ALL,
    Line,
    Term,
    Tied,
    lines_of,
    rules_of,
)
from fcqldb.learners.fitted.variations import (
    affirmations,
    affirmed,
    cases,
    nudges,
    shortenings,
    siblings,
)
from fcqldb.rules.conditions import Rule
from fcqldb.search.beam import RESIDUALS, Objective, Search
from fcqldb.search.examples import Examples
from fcqldb.store.run import read_rules
from fcqldb.store.writer import Evidence, Store

_report = logging.getLogger(__name__).info


class Construction:
    """Finds a better set of terms, and keeps the evidence for each feature that comes or goes."""

    def __init__(
        self, store: Store, most_features: int, random: np.random.Generator, polishes: bool
    ) -> None:
        """`polishes` says whether to try the cuts near those in use too."""
        self._is_shallow = False
        """Whether to look only near the known rules, and with little work."""
        self._seeks_families = bool(store.run.families.own)
        self._store, self._random, self._polishes = store, random, polishes
        self.conditions = Conditions()
        self._live = {feature.rule for feature in store.policy.features.values()}
        self.free = [f.rule for f in store.policy.features.values() if f.pinned]
        self._most_features = max(most_features - len(self.free) + 1, 0)
        # Where the world has changed, the rule still says where to look.
        self.free += read_rules(store.database, "fitted/read_changed_rules").values()
        self.arrivals: dict[Rule, Evidence] = {}
        self.departures: dict[Rule, str] = {}

    def settled(
        self, fit: Fit, work: float, refit: Callable[[list[Term]], Fit], searches: int, rests: bool
    ) -> Fit:
        """Search until twice in a row that gains next to nothing. With `rests`, do it shallowly."""
        first, idle = fit.variance, 0
        for _ in range(searches):
            self._is_shallow = rests or idle > 0
            last, fit = fit, self.improve(fit, work, refit)
            needed = constants.LEAST_GAIN * min(first - fit.variance, fit.variance)
            needed *= not fit.sample.continuing  # Else the targets move, and so the variance too.
            is_idle = set(fit.terms) == set(last.terms) or 0 < last.variance - fit.variance < needed
            idle = idle + 1 if is_idle else 0
            if idle == 2:
                break
        self._is_shallow = False
        return fit

    def improve(self, fit: Fit, work: float, refit: Callable[[list[Term]], Fit]) -> Fit:
        """Spend about `work` rows of screening, and more for as long as the misfit falls fast."""
        for _ in range(constants.PASSES):
            terms, share_left = self._select(fit, work)
            if terms != list(fit.terms):
                fit = refit(terms)
            if share_left > constants.PROGRESS:
                break
        return fit

    def spelled_out(self, fit: Fit) -> list[Rule]:
        """The cases of a fit's equalities. Two rules such as `a != b` may be two plain ones."""
        return [case for rule in _plain(fit.terms) for case in cases(rule, fit.sample.columns)]

    def reselect(self, empty: Fit, fit: Fit, work: float) -> Fit:
        """Choose afresh among a fit's rules and their parts. One part may do the work of two."""
        known, spelled = _plain(fit.terms), self.spelled_out(fit)
        parts = [affirmed(short) for rule in [*known, *spelled] for short in shortenings(rule)]
        parts += spelled
        if not any(parts):
            return fit
        parts += [near for rule in parts for near in nudges(rule, fit.sample)]
        offered = [
            rule
            for rule in [*(term.rule for term in fit.terms), *parts]
            if rule not in self._store.banned
        ]
        selection = Selection(empty, offered, self.free, self.conditions, self._polishes)
        terms = selection.run(self._most_features)
        self._note(self.search(empty, work), selection, _features(fit.terms), _features(terms))
        return empty.with_terms(terms)

    def search(self, fit: Fit, work: float) -> Search:
        """A search of what a fit leaves unexplained."""
        known, examples = _plain(fit.terms), self._examples(fit, work)
        search = Search(
            self._store.database,
            fit.sample.columns,
            examples,
            known,
            self._random,
            _objective(examples),
        )
        self.conditions = self.conditions._replace(
            plain=search.conditions_on(range(len(fit.sample.columns.attributes)))
        )
        return search

    def _examples(self, fit: Fit, work: float) -> Examples:
        sample, residuals = fit.sample, np.round(fit.residuals / np.sqrt(fit.variance), 6)
        examples = Examples(sample.pair_states, sample.pair_actions, sample.weights, residuals)
        return examples.chosen(sample.shuffled).thinned(
            int(constants.EXAMPLES + work / 100), self._random
        )

    def _find_families(self, fit: Fit, work: float) -> list[Tied]:
        """Search the pairs as their actions see them, all as if of one action."""
        families, examples = self._store.run.families, self._examples(fit, work)
        columns = families.columns(fit.sample.columns, examples.states, examples.actions)
        pairs = examples._replace(states=np.arange(columns.size), actions=0 * examples.actions)
        known = [line.rule for line in lines_of(fit.terms) if isinstance(line, Tied)]
        search = Search(
            self._store.database,
            columns,
            pairs,
            known,
            self._random,
            _objective(pairs),
            families.seen,
        )
        self.conditions = self.conditions._replace(own=search.conditions_on(families.own))
        offered = _candidates(search, known, work * constants.FAMILY_WORK, self._is_shallow)
        offered += [sibling for rule in known for sibling in siblings(rule, columns)]
        rules = filter(families.is_family, offered)
        found = [Tied.of(rule, families) for rule in dict.fromkeys(rules)]
        found = [each for each in found if is_whole(each, self._store.banned)]
        return found + [replace(each, counts=True) for each in found]

    def _select(self, fit: Fit, work: float) -> tuple[list[Term], float]:
        known = len(_features(fit.terms)) - 1
        _report(f"Step {self._store.tick:,}: searching for rules, with {known} so far")
        families = self._find_families(fit, work) if self._seeks_families else []
        search = self.search(fit, work)
        rules = [*self.free, *_candidates(search, _plain(fit.terms), work, self._is_shallow)]
        if self._polishes:
            plain = [line for line in _features(fit.terms) if not isinstance(line, Tied)]
            rules += [near for rule in plain for near in nudges(rule, fit.sample)]
        rules = [rule for rule in rules if rule not in self._store.banned]
        slopes = fit.sample.slopes + [LEVEL] * fit.sample.is_level
        selection = Selection(
            fit, [*families, *rules, *slopes], self.free, self.conditions, self._polishes
        )
        terms = selection.run(self._most_features)
        self._note(search, selection, _features(fit.terms), _features(terms))
        self._seeks_families = any(isinstance(line, Tied) for line in lines_of(terms))
        return terms, selection.share_left

    def _note(
        self, search: Search, selection: Selection, before: list[Line], after: list[Line]
    ) -> None:
        choices, reasons = dict[Rule, Choice](), dict[Rule, str]()
        for line in (line for line in after if line not in before):
            choice = selection.choices.get(line)
            if choice is not None:
                members = Term(line, choice.action).members()
                new = {r: choice._replace(action=a) for r, a in members if r not in self._live}
                choices |= new
                if isinstance(line, Tied):
                    reasons |= dict.fromkeys(new, f"a member of {self._text(line)}")
        for rule, evidence in evidence_for(choices, search).items():
            self.arrivals[rule] = replace(evidence, reason=reasons.get(rule))
        for line in (line for line in before if line not in after):
            heir, reason = selection.replaced.get(line), "too little evidence"
            if line in selection.crowded_out:
                reason = "weakest of more than max_features"
            elif heir == line:
                reason = "it says how good a state is, and not what to do there"
            elif heir in after and heir is not None and not isinstance(heir, Slope):
                reason = f"replaced by {self._text(heir)}"
            self.departures |= dict.fromkeys(rules_of([Term(line, ALL)]), reason)

    def _text(self, line: Line) -> str:
        return self._store.run.families.text(line.rule if isinstance(line, Tied) else line)


def _objective(examples: Examples) -> Objective:
    """Or the beam would go on adding conditions that fit only the draw of the examples."""
    return RESIDUALS._replace(toll=RESIDUALS.toll * examples.noise)


def _candidates(search: Search, known: list[Rule], work: float, is_shallow: bool) -> list[Rule]:
    """What the search finds, and the known rules said in other ways."""
    shortened = [short for rule in known for short in shortenings(rule)]
    pool = list(dict.fromkeys([*known, *shortened]))
    if is_shallow:
        found = search.beam(pool, constants.SHALLOW_WORK, constants.SHALLOW)
        found = sorted(found, key=lambda each: -each.score)[: constants.SHALLOW_CANDIDATES]
    else:
        found = search.beam(pool, work)
    # Where a known rule is split, the other part may be the one to keep.
    opposites = [c.opposite for c in found if c.parent and c.parent in known]
    rules = [*(candidate.rule for candidate in found), *opposites, *shortened]
    rules += [plain for rule in known for plain in affirmations(rule)]
    return list(map(affirmed, rules))


def is_whole(family: Tied, banned: Collection[Rule]) -> bool:
    """Whether a family has at least two members, of which none is banned."""
    return len(family.members) > 1 and not any(rule in banned for _, rule in family.members)


def _plain(terms: Sequence[Term]) -> list[Rule]:
    return [line for line in lines_of(terms) if not isinstance(line, Tied)]


def _features(terms: Sequence[Term]) -> list[Line]:
    return lines_of(term for term in terms if term.action != ALL)
