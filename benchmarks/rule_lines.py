"""Time the view `rules` on a long log."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

import fcqldb
from fcqldb.rules.policy import LOG
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.run import Run, write_run
from fcqldb.store.writer import OPEN, Evidence, Store

FEATURES, STATES = 60, 20_000


def write(path: Path, steps: int) -> None:
    """Random states and rules. A fifth of the rules never hold, which is the slowest case."""
    random = Random(0)
    attributes = [Attribute(f"x{index}", "number") for index in range(8)]
    actions = [Action(index, str(index)) for index in range(4)]
    states = [tuple(random.random() for _ in attributes) for _ in range(STATES)]
    with closing(Database(path, write=True)) as database, database.transaction():
        write_run(database, Run("fcql", 0, None, {}, "sum", 1, {}, attributes, [], actions))
        store = Store(database)
        for index in range(FEATURES):
            tested, low = random.sample(attributes, 3), float(index % 5 == 0)
            text = " AND ".join(f"{each.name} > {low + random.random() / 2}" for each in tested)
            feature = store.adopt(parse_rule(text, attributes), "given", Evidence())
            store.set_f(feature, index % 4, random.randint(-64, 64) / 8)
        for state in random.choices(states, k=steps):
            store.log_step(state, 0, None, 0.0, state, OPEN, LOG, None, None)
        store.flush()


def main(steps: int) -> None:
    """Print the processor time of `rules` and of `features`."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "run.db"), steps)
        with fcqldb.open(Path(folder, "run.db")) as knowledge:
            for read in (knowledge.rules, knowledge.features):
                start = time.process_time()
                rows = len(read())
                print(f"{read.__name__}: {rows} rows in {time.process_time() - start:.2f} s")
