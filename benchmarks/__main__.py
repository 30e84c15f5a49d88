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


def folder(text: str) -> Path:
    """Read the path of a folder that exists."""
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def parser() -> argparse.ArgumentParser:
    """Every command and its options."""
    root = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure fcqldb.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, purpose: str) -> Callable[..., argparse.Action]:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(module=f"benchmarks.{module}")
        return added.add_argument

    add = command("suite", "suite.command", "Score and compare versions on the suite's tasks.")
    add(
        "--arm",
        dest="arms",
        action="append",
        nargs="+",
        metavar=("VERSION", "NAME=VALUE"),
        help="`tree`, a commit or an earlier arm's hash, then its settings; repeat it to compare",
    )
    add("--tasks", type=name_list, default=[], help="such as maze,taxi or logs; default: all")
    add("--seeds", type=seed_list, default="100-104", help="default: %(default)s")
    add("--jobs", type=count, default=os.cpu_count(), help="runs at a time; default: all cores")
    add("--data", type=folder, metavar="DIR", help="the folder of public data")
    add("--results", type=Path, default=OUTPUT / "suite.jsonl", help="default: %(default)s")
    add("--cache", type=Path, default=OUTPUT / "versions", help="default: %(default)s")
    add("--again", action="store_true", help="repeat the runs even if they are saved")
    return root


def main(words: Sequence[str] | None = None) -> None:
    """Run one command. Only its own module is imported, as some need further packages."""
    options = vars(parser().parse_args(words))
    try:
        import_module(options.pop("module")).main(**options)
    except (Error, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
