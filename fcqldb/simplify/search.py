"""Find one rule: a beam search over conjunctions, whose candidates SQL counts."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcqldb.simplify.cells import Grid, Tests
from fcqldb.simplify.examples import Floats
from fcqldb.store.database import Database

_BEAM = 3
_UNITS = 2**40
"""The fixed-point units into which all that is at stake is divided, so that sums are exact."""


class _Node(NamedTuple):
    tests: Tests
    gain: int
    harm: int


class RuleSearch:
    """Searches one set of examples. It owns the scratch tables of its connection."""

    def __init__(self, database: Database, cells: Grid, attributes: list[int]) -> None:
        """New conditions are on `attributes` alone."""
        self._database = database
        self._cells = cells
        database.rows("simplify/create_workspace")
        database.insert("temp.cell", cells.rows())
        by_example = enumerate(cells.of_examples[attributes].T.tolist())
        database.insert("temp.example_cell", [(i, cell) for i, row in by_example for cell in row])

    def best(
        self,
        stakes: Floats,
        starts: Sequence[Tests],
        depth: int,
        caution: float,
        price: float,
        ready: Sequence[Tests] = (),
    ) -> Tests | None:
        """The best conjunction that is `ready`, or adds at most `depth` conditions to a start.

        It earns the positive stakes of the examples that it matches, pays `caution` times the
        negative ones, and pays `price` for its length. None if no conjunction earns anything.
        """
        if not (stakes > 0).any():
            return None
        scale = _UNITS / float(np.abs(stakes).sum())
        units = np.rint(stakes * scale).astype(np.int64)
        gains, harms, price = np.maximum(units, 0), np.maximum(-units, 0), price * scale
        at_stake = np.flatnonzero(units)
        self._database.driver.execute("DELETE FROM temp.stake")
        rows = np.column_stack([at_stake, gains[at_stake], harms[at_stake]]).tolist()
        self._database.insert("temp.stake", rows)
        base = max(1, int(gains.sum())) / _UNITS

        def earnings(node: _Node) -> float:
            return node.gain - caution * node.harm - price * self._cells.length(node.tests)

        def promise(node: _Node) -> float:
            information = node.gain * math.log(node.gain / (node.gain + node.harm) / base)
            return information - price * self._cells.length(node.tests)

        def measured(tests: Tests) -> _Node:
            matched = self._cells.matches(tests)
            return _Node(tests, int(gains @ matched), int(harms @ matched))

        beam = list(map(measured, starts))
        best, seen = max([*beam, *map(measured, ready)], key=earnings), set(starts)
        weights = {"caution": caution, "price": price / 2, "base": base, "most": _BEAM + 1}
        for _ in range(depth):
            children = []
            for parent in beam:
                # A further condition can at best remove all harm and keep all gain.
                if earnings(parent._replace(harm=0)) > max(0, earnings(best)) and parent.harm:
                    matched_ids = at_stake[self._cells.matches(parent.tests)[at_stake]].tolist()
                    for child in self._children(parent, matched_ids, weights):
                        if child.tests not in seen:
                            seen.add(child.tests)
                            children.append(child)
            best = max([best, *children], key=earnings)
            unfinished = (child for child in children if child.harm)
            beam = sorted(unfinished, key=promise, reverse=True)[:_BEAM]
        return best.tests if earnings(best) > 0 else None

    def _children(
        self, parent: _Node, matched: list[int], weights: dict[str, float]
    ) -> list[_Node]:
        rows = self._database.rows(
            "simplify/count_candidates", matched=json.dumps(matched), **weights
        )
        return [
            _Node(self._cells.narrowed(parent.tests, r.op, json.loads(r.cells)), r.gain, r.harm)
            for r in rows
            if r.harm < parent.harm
        ]
