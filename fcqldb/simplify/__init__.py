"""Turn a policy into a short ordered IF-THEN list, and say what that costs."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from fcqldb.errors import Error, whole_number
from fcqldb.simplify.examples import Judgements, Situation, logged_situations
from fcqldb.simplify.lines import RuleList
from fcqldb.simplify.lists import Fitter
from fcqldb.simplify.trials import Trials
from fcqldb.simplify.writing import write_list
from fcqldb.store.database import Database, PathLike, check_path
from fcqldb.store.files import scratch_folder, whole_file
from fcqldb.store.lock import writer_lock
from fcqldb.store.writer import Store
from fcqldb.training.evaluation import rebuilt_world
from fcqldb.training.open_run import OpenRun
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import World

MAX_RULES = 100

_MOST_EXAMPLES = 10_000
_MOST_CELLS = 300_000
"""Bounds the examples times their attributes, and times the actions."""
_MOST_STEPS = 200_000
_ROUNDS = 3
_RETURN_TOLERANCE = 0.01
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
    run = knowledge.run
    most = min(_MOST_EXAMPLES, _MOST_CELLS // max(len(run.attributes), len(run.actions)))
    with knowledge.database.transaction():
        original = Snapshot.of(knowledge)
        original.refuse_memory("simplify")
        logged = logged_situations(knowledge.database, _MOST_STEPS, most)
        seed_states = logged_situations(knowledge.database, most // 5, most // 5)
        summary = knowledge.summary()
    if not logged and run.learner != "simplified":
        raise Error("This run has no steps to fit rules to. Train it first.")
    figures: dict[str, Any] = {"source": knowledge.path.name, "source_steps": summary["steps"]}
    with ExitStack() as resources:
        # The search works apart from the new file, so that stopping it leaves nothing there.
        folder = resources.enter_context(scratch_folder())
        database = resources.enter_context(closing(Database(folder / "work.db", write=True)))
        if rollouts and world is None and run.environment and any(a.path for a in run.observed[:1]):
            world = _rebuilt(knowledge, resources)
        resources.enter_context(database.transaction())

        def fitter(situations: Counter[Situation], draws: bool, draws_pay: bool) -> Fitter:
            drawing = (original.way.drawing["temperature"], draws_pay)
            imitated = drawing if draws and not deterministic else (0.0, False)
            examples = Judgements.of(original.policy, situations, *imitated)
            return Fitter(database, original, examples, may_draw=not deterministic)

        if rollouts and world is not None:
            slack = _RETURN_TOLERANCE if tolerance is None else tolerance
            trials = Trials(world, original, episodes, slack)
            if not logged:
                logged = seed_states = trials.visited(most // 5)
            fit = partial(fitter, draws=trials.draws_pay, draws_pay=trials.draws_pay)
            rules = _tried(fit, trials, seed_states, int(max_rules), most // 5)
            returns = trials.figures(rules)
        elif not logged:
            raise Error(
                "A rule list holds no logged rows to fit a shorter list to. Simplify the run that "
                "it came from."
            )
        else:
            lists = fitter(logged, original.way.sampled, draws_pay=False).lists(int(max_rules))
            bound = lists[-1].loss + (tolerance or 0.0) * (1.0 - lists[-1].loss)
            rules = next((each for each in lists if each.loss <= bound), lists[-1])
            returns = {}
    yardstick = Judgements.of(original.policy, logged)
    agreement, lost = yardstick.compare(rules.policy(original.policy), rules.draws)
    figures.update(rules=len(rules.lines), agreement=agreement, value_lost=lost)
    figures.update(
        way=original.way.name(not rules.draws), original_way=original.way.name(), **returns
    )
    _check_vacant(path)
    with (
        writer_lock(Path(path)),
        whole_file(path, overwrite=True, source=knowledge.path) as draft,  # It is absent, or empty.
        closing(Database(draft, write=True)) as database,
        database.transaction(),
    ):
        store = write_list(database, original, rules, figures, int(max_rules))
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


def _tried(
    fitter: Callable[[Counter[Situation]], Fitter],
    trials: Trials,
    situations: Counter[Situation],
    max_rules: int,
    batch: int,
) -> RuleList:
    """Fit lists in rounds, each time also to the situations into which the last ones led.

    A small error takes a list to states that the original never visits. This is Ross, Gordon and
    Bagnell's DAgger.
    """
    is_matched, most_rules = False, max_rules
    for _ in range(_ROUNDS):
        situations = situations + trials.visited(batch)
        fitting, best_before = fitter(situations), trials.best_return()
        fitted = [*_spaced(fitting.lists(max_rules)), *fitting.ranking()]
        for rules in (each for one in fitted for each in (one, *fitting.drawing(one))):
            if len(rules.lines) <= max_rules and trials.enter(rules):
                # This one will do. One rule more may still be clearly better.
                max_rules, is_matched = min(max_rules, len(rules.lines) + 1), True
        if not is_matched and trials.best_return() <= best_before:
            break
    return trials.winner(partial(fitting.variations, max_rules=most_rules))


def _spaced(lists: list[RuleList]) -> Iterator[RuleList]:
    """Every short list, and ever fewer of the long ones, whose neighbours play much alike."""
    length = 0
    for rules in lists:
        if len(rules.lines) >= 1.24 * length or rules is lists[-1]:
            length = len(rules.lines)
            yield rules
