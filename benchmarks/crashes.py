"""Kill training at random moments, and check that each file ends as an unbroken run does.

python -m benchmarks.crashes [--kills 200] [--steps 2000]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.crashes import RUNS, survive_kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--steps", type=int, default=2000, help="the length of each run")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for index, learner in enumerate(RUNS):
        kills = len(range(index, arguments.kills, len(RUNS)))
        with TemporaryDirectory() as folder:
            ordeal = survive_kills(Path(folder), learner, kills, arguments.steps, arguments.seed)
        print(
            f"{learner}: {kills} kills, {ordeal.while_learning} of them after new commits, "
            f"over {ordeal.files} files; all intact, verified and equal"
        )


if __name__ == "__main__":
    main()
