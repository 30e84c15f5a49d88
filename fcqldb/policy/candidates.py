"""What a short policy may be made of: a pool of rules for its lines, and inputs for its terms."""

from collections.abc import Collection, Iterable, Sequence
from itertools import permutations, product

import numpy as np

from fcqldb.policy.form import Line, ShortPolicy
from fcqldb.policy.losses import Losses
from fcqldb.rules.columns import Floats
from fcqldb.rules.conditions import RATIO, Condition, Derived, Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.scorecard import UNBOUNDED, Input, Number
from fcqldb.search.beam import EXAMPLES, search
from fcqldb.search.conditions import common_values
from fcqldb.search.evidence import RIVALS, Contender, evidence_for
from fcqldb.search.examples import SHARED, Examples
from fcqldb.search.stakes import Stakes
from fcqldb.store.database import Database
from fcqldb.store.writer import Evidence

MOST_READS = 150
"""Of a wider state, a scorecard chooses among the inputs that alone tell most."""
RATIO_ATTRIBUTES = 4
"""It may also weigh the ratios of so many."""


class Candidates:
    """The pool begins with the `known` rules, and grows by the search.

    A line's *stakes* are what it would win in each situation by holding there.
    """

    def __init__(
        self,
        database: Database,
        losses: Losses,
        penalty: float,
        known: Sequence[Rule],
        banned: Collection[Rule],
        random: np.random.Generator,
    ) -> None:
        """`penalty` is the loss that each condition or term must save."""
        self.losses, self.penalty = losses, penalty
        self._database, self._banned, self._random = database, banned, random
        self._families, self._contrasts = losses.run.families, losses.run.contrasts
        self._known = list(filter(self.is_allowed, dict.fromkeys(known)))
        self._pools: dict[bool, tuple[list[Rule], Floats]] = {}
        """The rules and where each holds, by whether they are families."""
        self._add(self._known)

    def is_allowed(self, rule: Rule) -> bool:
        """Whether a rule has a condition, applies to some action, and is not banned."""
        rules = self._families.plain_rules(rule) if rule else []
        return bool(rules) and not any(each in self._banned for each in rules)

    def _add(self, rules: Iterable[Rule]) -> None:
        pooled = [rule for pool, _ in self._pools.values() for rule in pool]
        pooled = list(dict.fromkeys([*pooled, *filter(self.is_allowed, rules)]))
        for is_family in (False, True):
            if pool := [rule for rule in pooled if self._families.is_family(rule) == is_family]:
                matches = self.losses.columns_of(pool[0]).matrix(pool)
                self._pools[is_family] = pool, matches.astype(np.float32)

    def reads(self) -> list[Input]:
        """What a scorecard may weigh: the known rules, and each number and category."""
        losses, own = self.losses, self._families.own
        usual = losses.table.sum(axis=0) / losses.allowed.sum(axis=0)
        actions, states = np.indices(losses.table.shape).reshape(2, -1)
        gains = ((usual - losses.table) * losses.allowed).ravel()
        examples = Examples(states, actions, actions, gains).thinned(EXAMPLES, self._random)
        plain = sorted(range(own.start), key=lambda each: -examples.relevance(losses.columns, each))
        reads: list[Input] = [*self._known]
        for attribute in [*own, *plain]:
            if len(reads) <= MOST_READS:
                reads += self._reads_of(attribute)
        return list(dict.fromkeys([*reads, *self._ratios(own), *self._ratios(plain)]))

    def _ratios(self, attributes: Iterable[int]) -> list[Number]:
        """Among the first few amounts that are never missing or below 0, such as stock / days."""
        losses, lowest = self.losses, dict[int, float]()
        for attribute in attributes:
            if (
                len(lowest) < RATIO_ATTRIBUTES
                and self._families.attributes[attribute].kind == "number"
            ):
                is_own = attribute in self._families.own
                numbers = (losses.pairs if is_own else losses.columns).array(attribute)
                numbers = numbers[losses.allowed.ravel()] if is_own else numbers
                if 0 <= numbers.min() < numbers.max():
                    lowest[attribute] = numbers.min()
        return [
            Number(Derived(over, under, RATIO), 0.0, *UNBOUNDED)
            for over, under in permutations(lowest, 2)
            if lowest[under] > 0
        ]

    def _reads_of(self, attribute: int) -> Sequence[Input]:
        columns = self.losses.pairs if attribute in self._families.own else self.losses.columns
        if attribute in columns.categories:
            values = common_values(columns, attribute)
            return list(filter(self.is_allowed, [(Condition(attribute, "=", v),) for v in values]))
        numbers = columns.array(attribute)
        known = numbers[~np.isnan(numbers)]
        if not len(known) or not np.ptp(known):
            return []
        # A policy's text must say what a missing number counts as, unless that is 0.
        is_always_known = len(known) == len(numbers) and self.losses.run.observed[0].path
        usual = 0.0 if is_always_known else float(f"{np.median(known):.3g}")
        return [Number(attribute, usual, *UNBOUNDED)]

    def _kinds(self, policy: ShortPolicy) -> list[tuple[int, bool]]:
        """The positions at which a line is sought, each with whether the line avoids."""
        singles = self._contrasts.singles
        first_decides = all(not line.avoids and line.contrast in singles for line in policy.lines)
        positions = [0] if first_decides and not policy.draws else sorted({0, len(policy.lines)})
        has_second_choice = policy.draws or self._families.own or policy.terms
        may_avoid = len(singles) > 2 and has_second_choice
        return list(product(positions, (False, True) if may_avoid else (False,)))

    def _stakes(self, policy: ShortPolicy, position: int, avoids: bool) -> tuple[list[int], Floats]:
        """The contrasts that a line can be about, the single actions first, and its stakes."""
        losses, choices = self.losses, self._contrasts.choices
        parts = [each for values in choices for each in values] if len(choices) > 1 else []
        stakes = [losses.stakes_of(policy, position, Line((), each, avoids)) for each in parts]
        singles = losses.stakes(policy, position, avoids)
        return [*self._contrasts.singles, *parts], np.vstack([singles, *stakes])

    def _gains(self, is_family: bool, stakes: Floats) -> Floats:
        """Pooled rules by rows of stakes: what each wins beyond its conditions, in penalties."""
        rules, matches = self._pools[is_family]
        won = matches @ (stakes.T / self.penalty).astype(np.float32)
        return np.asarray(won - np.array([len(rule) for rule in rules])[:, None])

    def lines(self, policy: ShortPolicy, caution: float) -> list[Line]:
        """The two most promising lines, polished. Their harm counts `caution` times."""
        found = []
        for position, avoids in self._kinds(policy):
            contrasts, stakes = self._stakes(policy, position, avoids)
            stakes = np.where(stakes < 0, caution * stakes, stakes)
            for is_family, (rules, _) in self._pools.items():
                rows = stakes[: len(self.losses.table)].reshape(1, -1) if is_family else stakes
                gains = self._gains(is_family, rows)
                rule, row = np.unravel_index(gains.argmax(), gains.shape)
                line = Line(rules[rule], EVERY_ACTION if is_family else contrasts[row], avoids)
                found.append((float(gains[rule, row]), line, rows[row]))
        found.sort(key=lambda each: -each[0])
        return [self.polished(line, stakes) for gain, line, stakes in found[:2] if gain > -0.5]

    def search_for(self, policy: ShortPolicy) -> None:
        """Add to the pool the rules that the search finds for a policy's mistakes."""
        parts, own, count = [], self._families.own, len(self.losses.table)
        for kind, (position, avoids) in enumerate(self._kinds(policy)):
            if position and not policy.draws:
                continue
            _, stakes = self._stakes(policy, position, avoids)
            rows, states = np.nonzero(stakes)
            groups = 1 + kind * len(stakes) + rows
            examples = Examples(states, rows % count, groups, stakes[rows, states])
            parts.append(examples)
            if own and not position:
                singles = examples.chosen(np.flatnonzero(rows < count))
                amounts = -singles.amounts if avoids else singles.amounts
                parts.append(
                    singles._replace(groups=np.full(len(amounts), SHARED), amounts=amounts)
                )
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        columns, one_sided = self.losses.columns, not own
        found = search(
            self._database, columns, self._families, examples, (), self._random, one_sided
        )
        rules = [candidate.rule for candidate in found]
        owners = range(count) if own else ()
        families = [self._families.family_of(rule, action) for rule in rules for action in owners]
        self._add([*rules, *filter(None, families)])

    def polished(self, line: Line, stakes: Floats) -> Line:
        """The line with the thresholds and the sets of categories that win most."""
        places, columns = np.flatnonzero(stakes), self.losses.columns_of(line.rule)
        amounts = stakes[places] / self.penalty
        rule = Stakes(columns, places, amounts, known=self._known).polished(line.rule)
        is_alike = self._families.is_family(rule) == self._families.is_family(line.rule)
        return line._replace(rule=rule) if is_alike and self.is_allowed(rule) else line

    def evidence(self, policy: ShortPolicy, rule: Rule) -> Evidence:
        """Why a policy has a rule: what it wins in its place, against the pool's runners-up."""
        position = next((i for i, line in enumerate(policy.lines) if line.rule == rule), None)
        if position is not None:
            stakes = self.losses.stakes_of(
                policy.without(position), position, policy.lines[position]
            )
        else:
            term = next(term for term in policy.terms if term.read == rule)
            rest = policy._replace(scores=tuple(each for each in policy.scores if each != term))
            line = Line(rule, term.contrast, term.weight < 0)
            stakes = self.losses.stakes_of(rest, len(policy.lines), line)
        self._add([rule])
        is_family = self._families.is_family(rule)
        (rules, matches), gains = self._pools[is_family], self._gains(is_family, stakes[None])[:, 0]
        own = rules.index(rule)
        rivals = [each for each in np.argsort(-gains, kind="stable") if each != own][:RIVALS]
        ranked = [
            Contender(self._families.text(rules[each]), gains[each], matches[each] > 0, stakes)
            for each in (own, *rivals)
        ]
        return evidence_for(self._database, ranked, "it wins back more value than its length costs")
