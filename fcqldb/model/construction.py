"""Find the model's features: the search proposes, and each must pay for its description."""

from collections.abc import Sequence
from math import lgamma, log

import numpy as np

from fcqldb.model.basis import Effect
from fcqldb.model.batch import Batch, totals
from fcqldb.model.drafting import features_of
from fcqldb.model.regression import Regression
from fcqldb.model.targets import Targets
from fcqldb.rules.columns import Floats
from fcqldb.rules.conditions import Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import Draft
from fcqldb.search.beam import EXAMPLES, Candidate, search
from fcqldb.search.evidence import RIVALS, Contender, evidence_for
from fcqldb.search.examples import SHARED, Examples
from fcqldb.search.stakes import CUTS, Stakes
from fcqldb.store.writer import Evidence, Store

OFFERED = 40
"""So many of the candidates are tried in the regression."""
POLISHED = 4
"""So many of the features, by lot, may move their thresholds in one fit."""


class Construction:
    """Proposes features for the residuals of one batch, and chooses among them."""

    def __init__(
        self, store: Store, batch: Batch, targets: Targets, random: np.random.Generator
    ) -> None:
        self._store, self._batch, self._targets, self._random = store, batch, targets, random
        self.families, contrasts = store.run.families, store.run.contrasts
        self._factors = contrasts.factors
        self._columns = self.families.columns(batch.columns, batch.pair_states, batch.pair_actions)
        """A row for each pair, with the action's own attributes."""
        self._groups = [EVERY_ACTION]
        """The contrast of each group of examples that is searched."""
        self._sides: dict[int, list[int]] = {}
        """For the lead of one action over another, the indicators of the two."""
        for part, values in enumerate(contrasts.choices):
            if part in contrasts.leads:
                self._groups.append(contrasts.leads[part])
                self._sides[contrasts.leads[part]] = values
            else:
                self._groups += values
        self._groups += [cosine for cosines in contrasts.cosines for cosine in cosines[:2]]

    def _examples(self, amounts: Floats) -> Examples:
        """Each pair's weighted amount, times its factor in each group's contrast."""
        batch, factors = self._batch, self._factors[self._groups]
        groups, pairs = np.nonzero((factors != 0)[:, batch.pair_actions])
        actions = batch.pair_actions[pairs]
        shares = factors[groups, actions] / np.abs(factors).max(axis=1)[groups]
        amounts = (self._targets.weights * amounts)[pairs] * shares
        return Examples(batch.pair_states[pairs], actions, groups, amounts)

    def relevant_attributes(self) -> list[int]:
        """The attributes, first those that alone tell most about the targets."""
        columns = self._batch.columns
        examples = self._examples(self._targets.standardised).thinned(EXAMPLES, self._random)
        attributes = range(len(columns.attributes))
        return sorted(attributes, key=lambda each: -examples.relevance(columns, each))

    def _column(self, feature: Effect) -> Floats:
        """A feature's term, for each pair."""
        factors = self._factors[feature.contrast, self._batch.pair_actions]
        return np.asarray(factors * self._columns.matching(feature.rule))

    def support(self, feature: Effect) -> int:
        """How many of the batch's steps a feature applies to."""
        return int(self._batch.repeats @ (self._column(feature) != 0))

    def cost(self, feature: Effect) -> float:
        """In nats: the log of the number of features that are as long, and 1 more."""
        rule, own = feature.rule, self.families.own
        cost = 1 - lgamma(len(rule) + 1)
        for condition in rule:
            among = own if self.families.is_family((condition,)) else range(own.start)
            cost += len(condition.members) * self._price(among) + (condition.op == "!=")
        if self.families.is_family(rule):
            return cost
        return cost + log(len(self._groups) + 2 * len(self._sides))

    def _price(self, attributes: range) -> float:
        categories = self._columns.categories
        return log(1 + sum(len(categories[a]) if a in categories else CUTS for a in attributes))

    def _is_allowed(self, feature: Effect) -> bool:
        """Whether a feature applies to some action, and is not banned."""
        tested = {place for condition in feature.rule for place in condition.sources}
        if self.families.is_family(feature.rule) and not tested <= set(self.families.seen):
            return False
        rules = self.families.plain_rules(feature.rule) if feature.rule else []
        return bool(rules) and self._store.banned.isdisjoint(rules)

    def offer(
        self, last: Draft | None, given: Sequence[Rule], searches: bool
    ) -> tuple[list[Effect], list[Effect]]:
        """The last model's features, a few of them polished, and the most promising new ones."""
        entries = features_of(self._store.run, last) if last else {}
        known = list(filter(self._is_allowed, entries))
        for index in self._random.permutation(len(known))[:POLISHED]:
            if known[index].rule not in given:
                weight = (entries[known[index]].effect or 0.0) / self._targets.scale
                known[index] = self._polished(known[index], weight)
        known = list(dict.fromkeys(known))
        self._unexplained = self._beyond_features(last)
        return known, self._proposed(known, given, self._unexplained) if searches else []

    def _polished(self, feature: Effect, weight: float) -> Effect:
        """Move a feature's thresholds, and drop or widen its conditions, where that fits better."""
        weights, residuals = self._targets.weights, self._targets.residuals
        nats = weights / (2 * max(float(weights @ residuals**2) / len(weights), 1e-4))
        effects = weight * self._factors[feature.contrast, self._batch.pair_actions]
        without = residuals + effects * self._columns.matching(feature.rule)
        price = self.cost(feature) / (len(feature.rule) + 1)
        amounts = nats * effects * (2 * without - effects) / price
        pairs = np.flatnonzero(amounts)
        stakes = Stakes(self._columns, pairs, amounts[pairs], known=[feature.rule])
        changed = feature._replace(rule=stakes.polished(feature.rule))
        is_alike = self.families.is_family(changed.rule) == self.families.is_family(feature.rule)
        return changed if is_alike and self._is_allowed(changed) else feature

    def _beyond_features(self, last: Draft | None) -> Floats:
        """The residuals. Every other fit puts back what the smooth terms say of the actions.

        Those terms take a little of every sharp rule, and would hide it from the search. Where
        they are large, putting them back hides the rest.
        """
        batch, weights, residuals = self._batch, self._targets.weights, self._targets.residuals
        if last is None or last.figures["fits"] % 2 == 0:
            return residuals
        smooth = last.scorecard.batch(batch.columns, np.float32) / self._targets.scale
        residuals = residuals + (smooth - smooth.mean(axis=0)).take(batch.cells)
        actions = batch.pair_actions
        means = totals(actions, weights * residuals)[actions] / totals(actions, weights)[actions]
        return np.asarray(residuals - means)

    def _proposed(
        self, known: Sequence[Effect], given: Sequence[Rule], residuals: Floats
    ) -> list[Effect]:
        groups = {contrast: group for group, contrast in enumerate(self._groups)}
        groups |= {side: groups[lead] for lead, sides in self._sides.items() for side in sides}
        parents = [Candidate(rule, groups.get(contrast, SHARED)) for rule, contrast in known]
        database, columns, examples = self._store.database, self._batch.columns, self._examples
        found = search(database, columns, self.families, examples(residuals), parents, self._random)
        found += [Candidate(rule, group) for rule in given for group in range(len(self._groups))]
        features = dict.fromkeys(each for candidate in found for each in self._readings(candidate))
        new = [each for each in features if each not in known and self._is_allowed(each)]
        return sorted(new, key=lambda each: -self._promise(each, residuals))[:OFFERED]

    def _readings(self, candidate: Candidate) -> list[Effect]:
        """A rule of a lead may be that of either action, and an action's that of a family."""
        rule, contrast = candidate.rule, self._groups[candidate.group]
        features = []
        for each in (contrast, *self._sides.get(contrast, ())):
            features.append(Effect(rule, each))
            if each in self._store.run.contrasts.singles:
                family = self.families.family_of(rule, int(self._factors[each].argmax()))
                features.append(Effect(family or rule, EVERY_ACTION))
        return features

    def _promise(self, feature: Effect, residuals: Floats) -> float:
        """What a feature would explain by itself, for each nat of its cost."""
        weights, column = self._targets.weights, self._column(feature)
        weighted = weights * column
        squares = weighted @ column - weighted.sum() ** 2 / weights.sum()
        return float((weighted @ residuals) ** 2 / (squares + 1) / self.cost(feature))

    def select(
        self, regression: Regression, offered: Sequence[Effect], most: int
    ) -> tuple[dict[Rule, Evidence], float]:
        """Let the regression choose at most so many rules of the offered features.

        Returns the evidence for those that are new, and their gain in nats.
        """
        if not offered:
            return {}, 0.0
        unevenness = np.array([self._unevenness(each, regression.rows) for each in offered])
        costs = np.array([self.cost(each) for each in offered])
        sizes = np.array([len(self.families.plain_rules(each.rule)) for each in offered])
        evidence, gain = dict[Rule, Evidence](), 0.0
        for added, gains in regression.select(costs, unevenness, sizes, most).items():
            best = [each for each in np.argsort(-gains, kind="stable") if np.isfinite(gains[each])]
            ranked = [self._contender(offered[each], gains[each]) for each in best[: RIVALS + 1]]
            reason = "it explains more of the rewards than its length costs"
            found = evidence_for(self._store.database, ranked, reason)
            evidence |= dict.fromkeys(self.families.plain_rules(offered[added].rule), found)
            gain += gains[added]
        return evidence, gain

    def _unevenness(self, feature: Effect, rows: float) -> float:
        """How much larger than usual the errors are where a feature applies, once it is fitted."""
        weights, residuals = self._targets.weights, self._unexplained
        variance = float(weights @ residuals**2 / rows)
        column = self._column(feature)
        pairs = np.flatnonzero(column)
        weights, residuals, column = weights[pairs], residuals[pairs], column[pairs]
        influences = weights * column**2
        precision = influences.sum() + 1
        left = residuals - column * (weights * column @ residuals) / precision
        return self._targets.unevenness(pairs, influences, left, column**2 / precision, variance)

    def _contender(self, feature: Effect, gain: float) -> Contender:
        rule, factors = feature.rule, self._factors[feature.contrast, self._batch.pair_actions]
        amounts = self._targets.residuals * factors
        return Contender(self.families.text(rule), gain, self._columns.matching(rule), amounts)
