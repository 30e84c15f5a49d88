"""Fit the best ordered list of each length: grow long lists, prune them, and refine the rest."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, groupby, product

import numpy as np

from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Rule
from fcqldb.simplify.examples import Judgements
from fcqldb.simplify.lines import AVOID, CHOOSE, Line, Lines, RuleList, is_plain, weights
from fcqldb.simplify.scoring import Scorer
from fcqldb.simplify.wording import Wording, plainer
from fcqldb.store.database import Database
from fcqldb.training.snapshot import Snapshot

_DEPTH = 8
_BOLD, _PURE = 1.0, 30.0
"""How many times a growing rule pays for its harm.

Bold rules with exceptions above them suit smooth policies, and pure rules suit logical ones.
"""
_ACTIONS_TRIED = 3
_VISITS_A_RULE = 3
"""A rule of four conditions must put right so many visits, or is taken for the original's noise."""
_PRICE = 0.005
"""What a condition must earn, as a share of the loss that is left."""
_TIE = 1e-9
"""The least price of a condition, by which the shorter of two exact lists wins."""
_NARROWING = 0.25
"""A line that only narrows the choice is charged as if it were so much longer than a plain one."""
_VARIATIONS = 6
"""So many ways to shorten a list are offered for trial, and as many to lengthen it."""
_MOST_WEIGHT = 2**45
"""Beyond this, the sums of the lines' weights might not be exact."""


class Fitter:
    """Fits lists to one set of examples."""

    def __init__(
        self, database: Database, original: Snapshot, examples: Judgements, may_draw: bool
    ) -> None:
        self._database, self._families = database, original.run.families
        self._visits, self._may_draw = examples.visits, may_draw
        columns = Columns(original.policy.attributes, examples.states)
        self._scorer = Scorer(columns, self._families, examples)
        self._wording = Wording(original, columns, self._scorer.costs)
        self._score, self._trusts = cache(self._charged_loss), cache(self._wording.trusts)
        self._met = dict.fromkeys(self._wording.family_lines)
        self._actions = range(len(original.run.actions))
        self._defaults = np.argsort(self._scorer.costs.sum(axis=1), kind="stable")[:2].tolist()
        wrong_visits = examples.visits[examples.cost[:, self._defaults[0]] > 0].sum()
        self._least_gain = min(0.02, _VISITS_A_RULE / max(1, int(wrong_visits)))

    def lists(self, max_rules: int) -> list[RuleList]:
        """The best list found of each length that is better than all shorter ones."""
        # At depth 0, a list is made of the original's own features alone.
        pure = product(self._defaults, [_PURE], [0, _DEPTH])
        styles = [*pure, (self._defaults[0], _BOLD, _DEPTH), (None, _BOLD, _DEPTH)]
        styles += [(None, _PURE, _DEPTH)] * self._wording.has_families
        found = self._rankings()
        for default, caution, depth in styles:
            stages = self._grown(default, caution, depth, max_rules * 3 // 2)
            found += [*map(self._relabelled, stages), *self._prunings(stages[-1])]
        length = min(max_rules, len(min(found, key=self._score)))
        refined: list[Lines] = []
        while length:
            best = min((lines for lines in found if len(lines) <= length), key=self._score)
            best = min(best, self._refined(best), key=self._score)
            found += self._prunings(best)
            refined.append(best)
            length = len(best) - 1
        self._met |= dict.fromkeys(line for lines in found for line in lines[:-1])
        kept = [refined.pop()]
        for lines in reversed(refined):
            if self._score(lines) < self._score(kept[-1]):
                kept.append(lines)
        return [self._finished(lines) for lines in kept]

    def ranking(self) -> list[RuleList]:
        """The best list that only ranks the actions by a number of their own, if they have one.

        It has no threshold to get wrong, so it may earn more than a closer imitation.
        """
        return [self._finished(lines) for lines in self._rankings()[:1]]

    def _rankings(self) -> list[Lines]:
        lists = (self._relabelled((line, Line())) for line in self._wording.rankings)
        return sorted((lines for lines in lists if len(lines) > 1), key=self._score)

    def drawing(self, rules: RuleList) -> list[RuleList]:
        """The list with a draw in place of its default action, if its lines can leave equals."""
        is_offered = self._may_draw and not (rules.draws or is_plain(rules.lines))
        return [self._finished((*rules.lines[:-1], Line()))] if is_offered else []

    def variations(self, rules: RuleList, max_rules: int) -> list[RuleList]:
        """The best few lists in another order, with something less, and with a line more.

        What is nearest to the original need not earn most, so trials choose among these.
        """
        lines = rules.lines
        shorter = [
            (*lines[:index], *others, *lines[index + 1 :])
            for index, line in enumerate(lines[:-1])
            for others in [(), *((other,) for other in self._wording.shorter(line))]
        ]
        # A slight preference of the original is absolute in a list, and may then lead in circles.
        lowered = [
            (*lines[:old], *lines[old + 1 : new + 1], lines[old], *lines[new + 1 :])
            for old, new in combinations(range(0 if is_plain(lines) else len(lines) - 1), 2)
        ]
        lowered = [each for each in lowered if self._scorer.loss(each) != self._scorer.loss(lines)]
        found = [self._in_families(lines), *sorted(lowered, key=self._score)[:_VARIATIONS]]
        found += sorted(shorter, key=self._score)[:_VARIATIONS]
        if rules.draws:
            decided = ((*lines[:-1], Line((), action)) for action in self._actions)
            found.append(min(decided, key=self._score))
        if len(lines) < max_rules:
            others = [line for line in self._met if line not in lines]
            last = [(*lines[:-1], line, lines[-1]) for line in others if line.action is None]
            found += sorted(filter(self._is_exact, last), key=self._score)[: _VARIATIONS // 2]
            longer = (self._placed(line, lines) for line in others)
            found += sorted(filter(self._is_exact, longer), key=self._score)[:_VARIATIONS]
        return [each for each in map(self._finished, found) if each != rules]

    def _in_families(self, lines: Lines) -> Lines:
        """In a list that narrows the choice, put each line's family in place of its members."""
        lifted = [
            line._replace(rule=family, action=None)
            if line.action is not None
            and (family := self._families.family_of(line.rule, line.action))
            else line
            for line in lines
        ]
        return lines if is_plain(lines) else tuple(dict.fromkeys(lifted))

    def _grown(self, default: int | None, caution: float, depth: int, most: int) -> list[Lines]:
        """Add the line that gains most, until none gains enough. Returns each stage.

        A list with a default action grows by plain lines on top. One without takes any line.
        """
        lines: Lines = (Line((), default),)
        stages = [lines]
        while len(stages) < most:
            for options in self._additions(lines, caution, depth):
                if default is None:
                    placed = (self._placed(line, lines) for line in options)
                    longer = min(placed, key=self._score, default=lines)
                    if self._score(longer) < self._score(lines) and self._is_exact(longer):
                        longer = self._reordered(self._polished(longer))
                        break
                elif options:
                    longer = (options[0], *lines)
                    gain = self._scorer.loss(lines) - self._scorer.loss(longer)
                    if gain > self._charge(options[0], 0.0):
                        break
            else:
                break
            stages.append(lines := longer)
        return stages

    def _additions(self, lines: Lines, caution: float, depth: int) -> Iterator[list[Line]]:
        """Batches of lines that might be added: families first, then one action at a time."""
        price = self._price(self._scorer.loss(lines) / caution)

        def search(line: Line, index: int) -> list[Line]:
            amounts = self._scorer.stakes(lines[:index], line, lines[index:])
            wary = np.where(amounts < 0, caution * amounts, amounts)
            stakes = self._wording.stakes(line, wary, price)
            if depth and stakes.attributes:
                found = stakes.search(self._database, depth)
            else:
                found = [rule for rule in stakes.known if stakes.earnings(rule) > 0]
            ranked = sorted(found, key=stakes.earnings, reverse=True)
            return [line._replace(rule=plainer(rule)) for rule in ranked]

        is_open = lines[-1].action is None
        if is_open and self._wording.has_families:
            places = product((CHOOSE, AVOID), {0, len(lines) - 1})
            found = [each for kind, index in places for each in search(Line(kind=kind), index)]
            yield [*self._wording.rankings, *(e for e in found if e.terms(self._families))]
        hopes: dict[Line, float] = {}
        for kind in (CHOOSE, AVOID) if is_open and len(self._actions) > 2 else (CHOOSE,):
            gains = np.maximum(self._scorer.stakes((), Line(kind=kind), lines), 0).sum(axis=1)
            hopes |= {Line((), action, kind): gains[action] for action in self._actions}
        for line in sorted(hopes, key=lambda line: -hopes[line])[:_ACTIONS_TRIED]:
            yield search(line, 0)

    def _placed(self, line: Line, lines: Lines) -> Lines:
        """The list with one more line, where that does most good."""
        return min(((*lines[:i], line, *lines[i:]) for i in range(len(lines))), key=self._score)

    def _is_exact(self, lines: Lines) -> bool:
        return (
            is_plain(lines) or weights(lines, self._families, len(self._actions))[0] <= _MOST_WEIGHT
        )

    def _prunings(self, lines: Lines) -> Iterator[Lines]:
        """The list, and each that is left as the line that is missed least is dropped."""
        lines = self._relabelled(lines)
        yield lines
        while len(lines) > 1:
            shorter = (lines[:i] + lines[i + 1 :] for i in range(len(lines) - 1))
            lines = self._relabelled(min(shorter, key=self._score))
            yield lines

    def _refined(self, lines: Lines) -> Lines:
        for _ in range(3):
            before, lines = lines, self._relabelled(self._reordered(self._polished(lines)))
            if self._score(lines) > 0.97 * self._score(before):
                break
        return lines

    def _polished(self, lines: Lines) -> Lines:
        """Let each line drop, change or add conditions, given the lines around it."""
        for index, line in enumerate(lines):
            if line.rule:
                above, below = lines[:index], lines[index + 1 :]
                amounts = self._scorer.stakes(above, line, below)
                price = self._price(self._scorer.loss(lines))
                rule = self._wording.stakes(line, amounts, price).polished(line.rule)
                lines = self._reworded(above, line, below, plainer(rule) or line.rule)
        return lines

    def _reordered(self, lines: Lines) -> Lines:
        """Move each line to its best place. Those of a plain list were grown in theirs."""
        for line in () if is_plain(lines) else lines[:-1]:
            index = lines.index(line)
            moved = self._placed(line, lines[:index] + lines[index + 1 :])
            lines = min(lines, moved, key=self._score)
        return lines

    def _reworded(self, above: Lines, line: Line, below: Lines, rule: Rule) -> Lines:
        """The list with a line as it is or with another rule, shortened while that pays."""
        options = [line._replace(rule=rule)]
        while True:
            options = [line, *options, *self._wording.shorter(line)]
            usable = (each for each in options if each.terms(self._families))
            best = min(usable, key=lambda each: self._score((*above, each, *below)))
            if best == line:
                return (*above, line, *below)
            line, options = best, []

    def _price(self, loss: float) -> float:
        return max(self._least_gain / 6, _PRICE * loss)

    def _charged_loss(self, lines: Lines) -> float:
        """The loss, and a charge for all that there is to read."""
        loss = self._scorer.loss(lines)
        return loss + sum(self._charge(line, loss) for line in lines)

    def _charge(self, line: Line, loss: float) -> float:
        """What a line must earn.

        One of the original's own has passed its learner's test, and is likelier than a new one to
        agree with the original on unseen states, so it is not suspected of fitting noise.
        """
        length = line.length + _NARROWING * (not line.is_plain)
        if self._trusts(line.rule):
            return self._least_gain / 6 + max(_PRICE * loss, _TIE) * length
        return self._least_gain / 3 + self._price(loss) * length

    def _relabelled(self, lines: Lines) -> Lines:
        """Drop the lines that change nothing, and give the plain ones their best action."""
        reached, is_decided = self._scorer.reach(lines), is_plain(lines)
        kept = [
            line._replace(action=int((self._scorer.costs @ own).argmin())) if is_decided else line
            for line, own in zip(lines, reached, strict=True)
            if own.any() or not (is_decided or line.rule or line.ranked is not None)
        ]
        actions = [kept[-1].action] if is_decided else list(self._actions)
        defaults = [*actions, None] if self._may_draw else actions
        return min(((*kept[:-1], Line((), action)) for action in defaults), key=self._score)

    def _finished(self, lines: Lines) -> RuleList:
        # Plain neighbours with one action may change places, and read best with the widest first.
        ordered: list[Line] = []
        for _, run in groupby(lines[:-1], key=lambda line: line.action if line.is_plain else line):
            ordered += sorted(run, key=self._narrowness)
        reached = self._scorer.reach((*ordered, lines[-1]))
        kept = [line for line, own in zip(ordered, reached, strict=False) if own.any()]
        return self._scorer.finished((*kept, lines[-1]))

    def _narrowness(self, line: Line) -> int:
        return -int(self._visits @ self._scorer.reach((line, Line()))[0])
