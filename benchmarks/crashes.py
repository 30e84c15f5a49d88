"""Kill training at random moments, and check that each file ends as an unbroken run does."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.crashes import RUNS, survive_kills


def main(kills: int, steps: int, seed: int) -> None:
    """Share the kills among the learners, and print a line for each."""
    for index, learner in enumerate(RUNS):
        share = len(range(index, kills, len(RUNS)))
        with TemporaryDirectory() as folder:
            ordeal = survive_kills(Path(folder), learner, share, steps, seed)
        print(
            f"{learner}: {share} kills, {ordeal.while_learning} of them after new commits, "
            f"over {ordeal.files} files; all intact, verified and equal"
        )
