"""Time every job beside its peer, and rank the gaps. Run it on an idle machine."""

import argparse
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.figures import markdown
from benchmarks.speed import Race, Track, commands, learning, tables

PARTS = {
    part.__name__: part
    for part in (
        learning.maze, learning.taxi, learning.live, learning.growth, tables.fit, tables.size,
        tables.predict, commands.start, commands.everything,
    )
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    add("--seeds", nargs="+", type=int, default=[700, 701, 702], help="default: 700 to 702")
    add("--data", type=Path, metavar="FOLDER", help="holds hillstrom.csv.gz")
    add("--definitions", type=Path, metavar="FOLDER", help="holds hazardous_logs.py")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"there is no part {name}")
    warnings.simplefilter("ignore")
    races = []
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        track = Track(Path(scratch), options.seeds, options.data, options.definitions)
        for name in options.parts or PARTS:
            for race in PARTS[name](track):
                print(*_row(race), sep=" | ", file=sys.stderr)
                races.append(race)
    races.sort(key=lambda race: (race.limit is None, -race.ours / race.theirs / (race.limit or 1)))
    header = ["Job", "CPU s", "Beside", "CPU s", "Ratio", "Limit", "Remark"]
    print(markdown(header, list(map(_row, races))))


def _row(race: Race) -> list[str]:
    limit = "" if race.limit is None else f"{race.limit:.3g}"
    ours, theirs, ratio = (f"{x:.3g}" for x in (race.ours, race.theirs, race.ours / race.theirs))
    return [race.job, ours, race.peer, theirs, ratio, limit, race.remark]


if __name__ == "__main__":
    main()
