"""Why a rule was chosen: its class counts and gain ratio, and those of the runners-up."""

from collections.abc import Sequence
from typing import NamedTuple

from fcqldb.rules.columns import Flags, Floats
from fcqldb.store.database import Database
from fcqldb.store.writer import Evidence, Rival

RIVALS = 3


class Contender(NamedTuple):
    """A rule with the score that it was judged by, and the examples that it was judged on."""

    rule: str
    score: float
    matches: Flags
    amounts: Floats
    """An example is `over` if its amount is positive, and `under` if it is negative."""

    def class_counts(self) -> list[tuple[str, int, int]]:
        """(class, matched, total)."""
        classes = {"over": self.amounts > 0, "under": self.amounts < 0}
        return [
            (name, int((of & self.matches).sum()), int(of.sum())) for name, of in classes.items()
        ]


def evidence_for(database: Database, ranked: Sequence[Contender], reason: str) -> Evidence:
    """That of the first contender, against the others."""
    counts = [each.class_counts() for each in ranked]
    database.rows("construction/create_gain_ratios")
    database.driver.execute("DELETE FROM class_counts")
    database.insert(
        "class_counts", [(key, *row) for key, rows in enumerate(counts) for row in rows]
    )
    ratios = [row.gain_ratio for row in database.rows("search/read_gain_ratios")]
    winner, *rivals = (
        Rival(each.rule, ratio, float(f"{each.score:.6g}"))
        for each, ratio in zip(ranked, ratios, strict=True)
    )
    return Evidence(
        gain_ratio=winner.gain_ratio, score=winner.score, reason=reason, class_counts=counts[0],
        rivals=rivals,
    )  # fmt: skip
