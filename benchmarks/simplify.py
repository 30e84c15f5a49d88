"""How short `simplify` makes learned policies, and how much of their quality the lists keep.

python -m benchmarks.simplify [TASK ...] [--data FOLDER] [--seeds N] [--first-seed S]

The tasks `mushroom` and `tic-tac-toe` read UCI's tables from FOLDER, as mushroom.csv and
tic-tac-toe.csv with a header row. A task may also be the id of an environment, which a module
named by --import may register.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

import fcqldb
from fcqldb.terminal import table_text
from fcqldb.training.evaluation import evaluate, rebuilt_world

Score = Callable[[fcqldb.KnowledgeBase], float]
Learned = tuple[fcqldb.KnowledgeBase, Score]

_UNSEEN_SEED = 987_654
_LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def _return(knowledge: fcqldb.KnowledgeBase, episodes: int = 100) -> float:
    with rebuilt_world(knowledge.run) as world:
        played = evaluate(knowledge, world, episodes, None, seed=_UNSEEN_SEED)
    return float(played.attrs["mean_return"])


def _accuracy(rows: Any, answers: Any) -> Score:
    return lambda knowledge: float(np.mean(knowledge.predict(rows)[0] == np.asarray(answers)))


def multiplexer(path: Path, seed: int, data: Path) -> Learned:
    """Scored on all 2,048 inputs."""
    bits = np.array(list(product([0, 1], repeat=11)))
    answers = bits[np.arange(len(bits)), 3 + bits[:, :3] @ [4, 2, 1]]
    with fcqldb.Agent(path, "fcqldb/Multiplexer-v0", seed=seed) as agent:
        agent.learn(steps=3000)
    return fcqldb.open(path), _accuracy(bits, answers)


def cartpole(path: Path, seed: int, data: Path) -> Learned:
    """Trained until it balances, and scored on 100 episodes that nothing else has played."""
    with fcqldb.Agent(path, "CartPole-v1", seed=seed, discount=0.97) as agent:
        for steps in range(5000, 100_001, 5000):
            if agent.learn(steps=steps).evaluate(20, True).attrs["mean_return"] >= 475:
                break
    return fcqldb.open(path), _return


def maze(path: Path, seed: int, data: Path) -> Learned:
    """The default run, scored as published on 1,000 episodes that nothing else has played."""
    with fcqldb.Agent(path, seed=seed) as agent:
        agent.learn(episodes=2000)
    return fcqldb.open(path), partial(_return, episodes=1000)


def environment(name: str, path: Path, seed: int, data: Path) -> Learned:
    """Any other environment, trained for 50,000 steps."""
    with fcqldb.Agent(path, name, seed=seed) as agent:
        agent.learn(steps=50_000)
    return fcqldb.open(path), partial(_return, episodes=500)


def _fitted(path: Path, seed: int, rows: pd.DataFrame, actions: Any) -> fcqldb.KnowledgeBase:
    log = rows.drop(columns="class").assign(answer=actions, reward=1.0 * (rows["class"] == actions))
    return fcqldb.fit(path, log, action="answer", reward="reward", seed=seed, held_out=0)


def mushroom(path: Path, seed: int, data: Path) -> Learned:
    """One random action a row. Scored on the fifth of the rows that the log leaves out."""
    table = pd.read_csv(data / "mushroom.csv", na_values="?")
    rows = table.sample(frac=0.8, random_state=seed)
    rest = table.drop(rows.index)
    actions = np.random.default_rng(seed).choice(["e", "p"], len(rows))
    return _fitted(path, seed, rows, actions), _accuracy(rest, rest["class"])


def tic_tac_toe(path: Path, seed: int, data: Path) -> Learned:
    """Both actions a row. Scored on all 958 boards."""
    table = pd.read_csv(data / "tic-tac-toe.csv")
    table["class"] = np.where(table["class"], "won", "not_won")
    rows = pd.concat([table, table], ignore_index=True)
    actions = np.repeat(["won", "not_won"], len(table))
    return _fitted(path, seed, rows, actions), _accuracy(table, table["class"])


def _is_the_eight_lines(short: fcqldb.KnowledgeBase) -> bool:
    names = [attribute.name for attribute in short.run.attributes]
    lines = {" AND ".join(f"{names[square]} = x" for square in line) for line in _LINES}
    return set(short.features()["rule"]) == lines


TASKS = {"multiplexer": multiplexer, "cartpole": cartpole, "maze": maze}
TASKS_WITH_DATA = {"mushroom": mushroom, "tic-tac-toe": tic_tac_toe}


def measure(task: str, seeds: range, data: Path, show: bool) -> Iterator[dict[str, Any]]:
    """Learn, simplify and score, once a seed."""
    for seed in seeds:
        with TemporaryDirectory() as folder:
            learn = (TASKS | TASKS_WITH_DATA).get(task) or partial(environment, task)
            original, score = learn(Path(folder, "run.db"), seed, data)
            start = process_time()
            with original, original.simplify(Path(folder, "short.db")) as short:
                seconds = process_time() - start
                rules = short.sql("SELECT text, support FROM rule_list")
                if show:
                    print(table_text(rules), end="\n\n", flush=True)
                yield {
                    "task": task,
                    "seed": seed,
                    "steps": original.summary()["steps"],
                    "features": len(original.features()),
                    "score": score(original),
                    "rules_with_default": len(rules),
                    "list_score": score(short),
                    "cpu_seconds": round(seconds, 1),
                    **(
                        {"eight_lines": _is_the_eight_lines(short)} if task == "tic-tac-toe" else {}
                    ),
                }


def main() -> None:
    """Print one table a task."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--import", dest="imports", action="append", default=[], metavar="MODULE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--show", action="store_true", help="print each list")
    arguments = parser.parse_args()
    available = [*TASKS, *(TASKS_WITH_DATA if arguments.data else ())]
    for module in arguments.imports:
        import_module(module)
    for task in set(arguments.tasks) - {*available, *gymnasium.registry}:
        parser.error(f"{task} is unknown or needs --data; choose from {', '.join(available)}")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for task in arguments.tasks or available:
        rows = list(measure(task, seeds, arguments.data, arguments.show))
        print(table_text(pd.DataFrame(rows)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
