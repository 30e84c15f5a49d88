"""Measure fcqldb. Each command's options are the arguments of its module's `main`."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from benchmarks import ROOT
from fcqldb.errors import Error

OUTPUT = ROOT / "build" / "benchmarks"
DEFAULT = "default: %(default)s"

Add = Callable[..., argparse.Action]


def seed_list(text: str) -> list[int]:
    """Read seeds such as `7`, `100-104` or `1,5-7`."""
    seeds = set()
    for part in text.split(","):
        match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not span:
            raise argparse.ArgumentTypeError(f"expected seeds such as 100-104, not {text!r}")
        seeds.update(span)
    return sorted(seeds)


def name_list(text: str) -> list[str]:
    """Read names that commas separate."""
    return text.split(",")


def count(text: str) -> int:
    """Read a whole number above 0."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def existing_folder(text: str) -> Path:
    """Read the path of a folder that exists."""
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def parser() -> argparse.ArgumentParser:
    """Every command and its options."""
    root = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure fcqldb.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, purpose: str, module: str | None = None) -> Add:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(module=f"benchmarks.{module or name.replace('-', '_')}")
        return added.add_argument

    add = command("suite", "Score and compare versions on the suite's tasks.", "suite.command")
    add(
        "--arm",
        dest="arms",
        action="append",
        nargs="+",
        metavar=("VERSION", "NAME=VALUE"),
        help="`tree`, a commit or an earlier arm's hash, then its settings; repeat it to compare",
    )
    add("--tasks", type=name_list, default=[], help="such as maze,taxi or logs; default: all")
    _seeds(add, "100-104")
    _data(add)
    add("--jobs", type=count, default=os.cpu_count(), help="runs at a time; default: all cores")
    add("--results", type=Path, default=OUTPUT / "suite.jsonl", help=DEFAULT)
    add("--cache", type=Path, default=OUTPUT / "versions", help=DEFAULT)
    add("--again", action="store_true", help="repeat the runs even if they are saved")

    add = command("speed", "Time each job beside its peer.", "speed.command")
    _parts(add)
    _seeds(add, "700-702")
    _data(add)

    add = command("live", "Measure live decisions: regret beside a peer, scale, or crashes.")
    add("part", choices=["regret", "scale", "crashes"])
    add("--decisions", type=count, help="default: 40,000 for regret, and a million for scale")
    _seeds(add, "600-604")
    add("--kills", type=count, default=200, help=DEFAULT)

    add = command("logs", "Measure fit on noise, sequences and large files, and its intervals.")
    _parts(add)
    _seeds(add, "6000-6004")
    _data(add)

    add = command("hazards", "Count false findings on confounded logs.")
    _parts(add)
    _seeds(add, "5000-5004")
    _data(add)

    add = command("changes", "Measure recovery from a change, and false alarms.")
    _parts(add)
    _seeds(add, "2000-2004")

    add = command("texts", "Follow the suite's policies by their text, and start from hand ones.")
    _parts(add)
    _seeds(add, "300-304")
    _data(add)

    add = command("ships", "Play the food maze by predict and by each export.")
    _seeds(add, "4000-4004")
    add("--training", type=count, default=2000, metavar="EPISODES", help=DEFAULT)
    add("--episodes", type=count, default=500, help=DEFAULT)

    add = command("simplify", "Score simulators' policies before and after simplify.")
    add("--tasks", type=name_list, default="multiplexer,cartpole,machine,admission", help=DEFAULT)
    _seeds(add, "200-204")
    add("--show", action="store_true", help="print each list")

    add = command("hidden-state", "Count the runs of memory that end on a shortest route.")
    add("--tasks", type=name_list, default=[], help="such as A,cheese; default: all")
    _seeds(add, "2000-2099")
    add("--steps", dest="budgets", type=count, nargs="+", default=[2000, 15_000], help=DEFAULT)

    add = command("value-split-settings", "Change one setting of the paper's value-split.")
    add("folder", type=Path, help="where the runs are kept")
    add("--runs", type=count, default=10, help=DEFAULT)

    add = command("crashes", "Kill training at random moments, and check the files.")
    add("--kills", type=count, default=200, help=DEFAULT)
    add("--steps", type=count, default=2000, help=DEFAULT)
    add("--seed", type=int, default=0, help=DEFAULT)

    add = command("long-runs", "Compare the cost of a step in a short run and in a long one.")
    add("learner")
    add("--steps", dest="lengths", type=count, nargs=2, default=[200_000, 2_000_000], help=DEFAULT)
    add("--keep", type=Path, metavar="DIR", help="leave the files in this new folder")

    add = command("audit", "Time explain, audit, as_of and verify on long runs.")
    add("folder", type=Path, help="where the runs are kept")
    add("--env", default="fcqldb/FoodMaze-v0", help=DEFAULT)
    add("--steps", type=count, default=1_000_000, help=DEFAULT)
    add("--learners", type=name_list, default="fitted,fcql,q-learning", help=DEFAULT)

    add = command("report", "Time the report and the SQL export on long runs.")
    add("folder", type=Path, help="where the runs are kept")
    add("--steps", type=count, default=1_000_000, help=DEFAULT)

    add = command("rule-lines", "Time the view of rules on a long log.")
    add("--steps", type=count, default=1_000_000, help=DEFAULT)

    add = command("report-picture", "Take the manual's picture of the report.")
    add("picture", type=Path)
    return root


def _parts(add: Add) -> None:
    add("parts", nargs="*", metavar="PART", help="as docs/benchmarks.md lists; default: all")


def _seeds(add: Add, default: str) -> None:
    add("--seeds", type=seed_list, default=default, help=DEFAULT)


def _data(add: Add) -> None:
    add("--data", type=existing_folder, metavar="DIR", help="the folder of public data")


def main(words: Sequence[str] | None = None) -> None:
    """Run one command. Only its own module is imported, as some need further packages."""
    options = vars(parser().parse_args(words))
    try:
        import_module(options.pop("module")).main(**options)
    except (Error, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f'Error: {error}. Install the peers and tools: pip install -e ".[benchmark,test]"')
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
