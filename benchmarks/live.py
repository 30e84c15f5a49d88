"""Live decisions beside Vowpal Wabbit's Python loop: regret, scale and crashes."""

import heapq
import resource
import time
from collections.abc import Callable, Sequence
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fcqldb
from benchmarks.tasks.decisions import offers
from fcqldb.rules.policy import draw_index
from tests.support.live_crashes import survive_live_kills

NAMES = [f"x{index}" for index in range(10)]
ACTIONS = range(4)
MEAN_DELAY = 100


class Ours:
    """`fcqldb.Live`. Every call is committed before it returns."""

    def __init__(self, folder: str, seed: int) -> None:
        types = dict.fromkeys(NAMES, "category")
        self.live = fcqldb.Live(Path(folder) / "live.db", ACTIONS, seed, attributes=types)
        self.close = self.live.close

    def decide(self, rows: Sequence[list[int]], steps: range) -> list[tuple[int, Any]]:
        seen = [dict(zip(NAMES, x, strict=True)) for x in rows]
        return [(each.action, each.key) for each in self.live.decide(seen, steps)]

    def reward(self, tickets: Sequence[Any], rewards: Sequence[float]) -> None:
        self.live.reward(tickets, rewards)


class VowpalWabbit:
    """The best of four settings. It keeps everything in memory."""

    def __init__(self, folder: str, seed: int) -> None:
        import vowpalwabbit

        options = "--cb_explore_adf -q ca --squarecb --gamma_scale 10 --quiet"
        self.model, self.random = vowpalwabbit.Workspace(options), np.random.default_rng([seed, 2])
        self.close = self.model.finish

    def decide(self, rows: Sequence[list[int]], steps: range) -> list[tuple[int, Any]]:
        decided = []
        for x in rows:
            shared = " ".join(f"{name}={value}" for name, value in zip(NAMES, x, strict=True))
            lines = [f"shared |c {shared}", *(f"|a offer={action}" for action in ACTIONS)]
            chances = self.model.predict(lines)
            action = draw_index(chances, self.random.random())
            decided.append((action, (lines, action, chances[action])))
        return decided

    def reward(self, tickets: Sequence[Any], rewards: Sequence[float]) -> None:
        for (lines, action, chance), reward in zip(tickets, rewards, strict=True):
            lines[action + 1] = f"0:{-reward}:{chance} {lines[action + 1]}"
            self.model.learn(lines)


def play(
    kind: type,
    decisions: int,
    seed: int = 0,
    batch: int = 1,
    late: bool = False,
    changes_at: float = inf,
    watch: Callable[[int], None] | None = None,
) -> tuple[float, float, np.ndarray]:
    """The regret, the CPU seconds of the loop, and the clock and CPU time of each `decide`."""
    random, delays = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    regret, waits, owed = 0.0, np.zeros((decisions // batch, 2)), []
    with TemporaryDirectory() as folder:
        learner, started = kind(folder, seed), time.process_time()
        for call in range(len(waits)):
            steps = range(call * batch, (call + 1) * batch)
            drawn = [offers(random, swapped=step >= changes_at) for step in steps]
            rows = [situation.observation.tolist() for situation in drawn]
            asked = time.perf_counter(), time.thread_time()
            decided = learner.decide(rows, steps)
            waits[call] = time.perf_counter() - asked[0], time.thread_time() - asked[1]
            for step, (_, means, pay), (action, ticket) in zip(steps, drawn, decided, strict=True):
                regret += means.max() - means[action]
                due = step + delays.integers(2 * MEAN_DELAY) if late else step
                heapq.heappush(owed, (due, step, ticket, pay(action)))
            come = []
            while owed and owed[0][0] < steps.stop:
                come.append(heapq.heappop(owed)[2:])
            if come:
                learner.reward(*zip(*come, strict=True))
            if watch:
                watch(steps.stop)
        learner.close()
        return regret, time.process_time() - started, waits


def regret(decisions: int, seeds: Sequence[int]) -> None:
    """Print the clicks lost in a steady world and in one that changes halfway."""
    for world, changes_at in (("steady", inf), ("changing", decisions // 2)):
        for name, kind in (("Vowpal Wabbit", VowpalWabbit), ("fcqldb", Ours)):
            for late in (False, True):
                found = [
                    play(kind, decisions, seed, late=late, changes_at=changes_at)[0]
                    for seed in seeds
                ]
                print(
                    f"{name}, {'late' if late else 'prompt'} rewards, {world} world: "
                    f"{np.mean(found):,.0f} ({', '.join(f'{each:,.0f}' for each in found)})",
                    flush=True,
                )


def scale(decisions: int) -> None:
    """Print the rate and the memory after each tenth of a long run."""
    tenth = max(decisions // 10, 1)
    times = [time.process_time()]

    def watch(done: int) -> None:
        if done % tenth == 0:
            times.append(time.process_time())
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            rate = tenth / (times[-1] - times[-2])
            print(f"{done:,}: {rate:,.0f} a CPU second, peak memory {peak:,.0f} MB", flush=True)

    play(Ours, decisions, watch=watch)


def crashes(kills: int) -> None:
    """Kill a service at random moments, and check that it loses nothing."""
    with TemporaryDirectory() as folder:
        files, answers = survive_live_kills(Path(folder), kills)
    print(
        f"{kills} kills over {files} files: none of {answers:,} returned decisions and "
        "accepted rewards was lost or doubled, and the file verified after each kill"
    )


def main(part: str, decisions: int | None, seeds: Sequence[int], kills: int) -> None:
    """Run one part."""
    if part == "regret":
        regret(decisions or 40_000, seeds)
    elif part == "scale":
        scale(decisions or 1_000_000)
    else:
        crashes(kills)
