"""Turn a policy into a short ordered IF-THEN list, and say what that costs."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fcqldb.errors import Error, whole_number
from fcqldb.rules.drafts import Draft
from fcqldb.simplify.examples import Examples, Situation, read_logged, sample
from fcqldb.simplify.fitting import Fitter, size_of
from fcqldb.simplify.trials import Trials
from fcqldb.simplify.writing import write_list
from fcqldb.store.database import Database, PathLike, check_path
from fcqldb.store.files import scratch_folder, whole_file
from fcqldb.store.lock import writer_lock
from fcqldb.store.run import read_draft
from fcqldb.store.writer import Store
from fcqldb.training.evaluation import rebuilt_world
from fcqldb.training.open_run import OpenRun
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import World

MAX_RULES = 100
SITUATIONS = 5000
"""So many stand for all. A line that matters in fewer of them would not pay its penalty."""
CELLS = 300_000
"""Bounds the situations times their attributes, and times the actions, and so the time."""
ROUNDS = 3
"""Lists are fitted at most so many times. Later rounds seldom change the winner."""
RETURN_TOLERANCE = 0.01
"""Returns are noisy. Values are exact, and by default nothing of them is given up."""


def simplify(
    knowledge: OpenRun,
    path: PathLike,
    max_rules: int = 16,
    tolerance: float | None = None,
    rollouts: bool = True,
    world: World | None = None,
    episodes: int | None = None,
    *,
    deterministic: bool | None = None,
    finish: Callable[[Store], None] | None = None,
) -> None:
    """Write a new knowledge base of at most `max_rules` rules, the default among them.

    Its view `rule_list` has the rules, and `simplification` their agreement with the original and
    the return that they cost. The list is the shortest that gives up no more than `tolerance` of
    what the best list gains over a single action. That is judged by trials of so many `episodes`
    in `world` or a copy of the run's environment, and otherwise by the original's own values.

    The list draws among equal actions where that earns more, unless it is to be `deterministic`.
    `finish` may add to the new file, in the transaction that wrote the list.
    """
    _check(path, max_rules, tolerance, episodes)
    run, database, max_rules = knowledge.run, knowledge.database, int(max_rules)
    most = min(SITUATIONS, CELLS // max(len(run.attributes), len(run.actions)))
    random, short = np.random.default_rng(run.seed), None
    with database.transaction():
        original = Snapshot.of(knowledge)
        original.refuse_memory("simplify")
        logged = read_logged(database, most, random)
        if (published := database.row("drafts/read_published")).kind == "short":
            short = read_draft(database, published.draft_id, len(run.actions))
            if short.cells or short.figures.keys() & {"competes", "epsilon"}:
                short = None  # It was started from another learner's text, and is no list.
        source = {"source": knowledge.path.name, "source_steps": knowledge.summary()["steps"]}
    if not logged and run.learner != "simplified":
        raise Error("This run has no steps to fit rules to. Train it first.")
    with ExitStack() as resources:
        # The search works apart from the new file, so that stopping it leaves nothing there.
        folder = resources.enter_context(scratch_folder())
        workspace = resources.enter_context(closing(Database(folder / "work.db", write=True)))
        if rollouts and world is None and run.environment and any(a.path for a in run.observed[:1]):
            world = _rebuilt(knowledge, resources)
        resources.enter_context(workspace.transaction())
        resources.enter_context(threadpool_limits(1))  # Sums must not depend on the cores.
        fitter, returns = Fitter(workspace, original, short, bool(deterministic)), dict[str, Any]()
        if rollouts and world is not None:
            tolerance = RETURN_TOLERANCE if tolerance is None else tolerance
            trials = Trials(world, original, episodes, tolerance)
            logged = logged or sample(trials.visits, most, random)
            draft = _by_returns(fitter, trials, original, logged, max_rules, most)
            returns = trials.figures(draft)
        elif logged:
            draft = _by_values(fitter, original, logged, max_rules, tolerance or 0.0)
        else:
            raise Error(
                "A rule list holds no logged rows to fit a shorter list to. Simplify the run that "
                "it came from."
            )
    size, way = size_of(draft), original.way
    figures = {**source, "rules": size.length, **Examples(original, logged).figures(draft)}
    figures |= {"way": way.name(not size.draws), "original_way": way.name(), **returns}
    _check_vacant(path)
    with (
        writer_lock(Path(path)),
        whole_file(path, overwrite=True, source=knowledge.path) as empty,
        closing(Database(empty, write=True)) as new,
        new.transaction(),
    ):
        store = write_list(new, original, draft, figures, max_rules)
        if finish is not None:
            finish(store)
            store.flush()


def _check(path: PathLike, max_rules: int, tolerance: float | None, episodes: int | None) -> None:
    if whole_number(max_rules, "max_rules", least=1) > MAX_RULES:
        raise Error(f"max_rules may be at most {MAX_RULES}, not {max_rules}.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance <= 1):
        raise Error(f"tolerance must be a number from 0 to 1, not {tolerance!r}.")
    if episodes is not None:
        whole_number(episodes, "episodes", least=2)
    _check_vacant(path)


def _check_vacant(path: PathLike) -> None:
    target = Path(path)
    check_path(target)
    if target.exists() and target.stat().st_size:
        raise Error(f"{path} exists. Give the rule list a new file.")
    if not os.access(target.resolve().parent, os.W_OK):
        raise Error(f"Cannot write {path}: its folder is read-only.")


def _rebuilt(knowledge: OpenRun, resources: ExitStack) -> World:
    try:
        return resources.enter_context(rebuilt_world(knowledge.run, database=knowledge.database))
    except Error as error:
        raise Error(f"{error} To simplify without the environment, use --no-rollouts.") from None


def _by_values(
    fitter: Fitter, original: Snapshot, logged: Counter[Situation], max_rules: int, tolerance: float
) -> Draft:
    """The plainest list within the tolerance of the best, or of the original if that is worse."""
    examples = Examples(original, logged)
    drafts = fitter.lists(examples, max_rules, original.way.sampled)
    lost = {draft: examples.loss(draft) for draft in drafts}
    least = max(min(lost.values()), 0.0)
    bound = least + tolerance * max(lost[drafts[0]] - least, 0.0)
    return next(draft for draft in drafts if lost[draft] <= bound)


def _by_returns(
    fitter: Fitter,
    trials: Trials,
    original: Snapshot,
    logged: Counter[Situation],
    max_rules: int,
    most: int,
) -> Draft:
    """Fit lists in rounds, each time also to the situations into which the last ones led.

    A small error takes a list to states that the original never visits. This is Ross, Gordon and
    Bagnell's DAgger.
    """
    random, winners = np.random.default_rng(original.run.seed), list[Draft]()
    for _ in range(ROUNDS):
        examples = Examples(original, sample(logged + trials.visits, most, random))
        winner = trials.winner(fitter.lists(examples, max_rules, trials.draws_pay))
        if winner in winners:
            break
        winners.append(winner)
        if trials.matches_original(winner):
            max_rules = size_of(winner).length
    return winner
