"""Live decisions beside Vowpal Wabbit's Python loop: regret, scale and crashes.

python -m benchmarks.live regret [--decisions 40000] [--seeds 8]
python -m benchmarks.live scale [--decisions 1000000]
python -m benchmarks.live crashes [--kills 200]
"""

import argparse
import heapq
import resource
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fcqldb
from fcqldb.rules.policy import draw_index
from tests.support.live_crashes import survive_live_kills

NAMES = [f"x{index}" for index in range(10)]
ACTIONS = range(4)
MEAN_DELAY = 100


def offers(random, step, changes_at=None):
    """Ten attributes of four values, and four offers' click rates. Two swap at `changes_at`."""
    x = random.integers(4, size=10)
    means = np.array([0.1, 0.05 + 0.2 * (x[0] == 1) * (x[3] != 2), 0.05 + 0.15 * (x[5] == 0), 0.08])
    if changes_at is not None and step >= changes_at:
        means = means[[0, 2, 1, 3]]
    return x.tolist(), means


class Ours:
    """`fcqldb.Live`. Every call is committed before it returns."""

    def __init__(self, folder, seed):
        types = dict.fromkeys(NAMES, "category")
        self.live = fcqldb.Live(Path(folder) / "live.db", ACTIONS, seed, attributes=types)
        self.close = self.live.close

    def decide(self, rows, steps):
        seen = [dict(zip(NAMES, x, strict=True)) for x in rows]
        return [(each.action, each.key) for each in self.live.decide(seen, steps)]

    def reward(self, tickets, rewards):
        self.live.reward(tickets, rewards)


class VowpalWabbit:
    """The best of four settings. It keeps everything in memory."""

    def __init__(self, folder, seed):
        import vowpalwabbit

        options = "--cb_explore_adf -q ca --squarecb --gamma_scale 10 --quiet"
        self.model, self.random = vowpalwabbit.Workspace(options), np.random.default_rng([seed, 2])
        self.close = self.model.finish

    def decide(self, rows, steps):
        decided = []
        for x in rows:
            shared = " ".join(f"{name}={value}" for name, value in zip(NAMES, x, strict=True))
            lines = [f"shared |c {shared}", *(f"|a offer={action}" for action in ACTIONS)]
            chances = self.model.predict(lines)
            action = draw_index(chances, self.random.random())
            decided.append((action, (lines, action, chances[action])))
        return decided

    def reward(self, tickets, rewards):
        for (lines, action, chance), reward in zip(tickets, rewards, strict=True):
            lines[action + 1] = f"0:{-reward}:{chance} {lines[action + 1]}"
            self.model.learn(lines)


def play(
    kind, decisions, seed=0, batch=1, late=False, changes_at=None, watch: Callable | None = None
):
    """The regret, the CPU seconds of the loop, and the clock and CPU time of each `decide`."""
    random, delays = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    regret, waits, owed = 0.0, np.zeros((decisions // batch, 2)), []
    with TemporaryDirectory() as folder:
        learner, started = kind(folder, seed), time.process_time()
        for call in range(len(waits)):
            steps = range(call * batch, (call + 1) * batch)
            rows, means = zip(*(offers(random, step, changes_at) for step in steps), strict=True)
            asked = time.perf_counter(), time.thread_time()
            decided = learner.decide(rows, steps)
            waits[call] = time.perf_counter() - asked[0], time.thread_time() - asked[1]
            for step, mean, (action, ticket) in zip(steps, means, decided, strict=True):
                regret += mean.max() - mean[action]
                due = step + delays.integers(2 * MEAN_DELAY) if late else step
                heapq.heappush(owed, (due, step, ticket, float(random.random() < mean[action])))
            come = []
            while owed and owed[0][0] < steps.stop:
                come.append(heapq.heappop(owed)[2:])
            if come:
                learner.reward(*zip(*come, strict=True))
            if watch:
                watch(steps.stop)
        learner.close()
        return regret, time.process_time() - started, waits


def regret(arguments):
    count = arguments.decisions or 40_000
    for changes_at in (None, count // 2):
        for name, kind in (("Vowpal Wabbit", VowpalWabbit), ("fcqldb", Ours)):
            for late in (False, True):
                found = [
                    play(kind, count, seed, late=late, changes_at=changes_at)[0]
                    for seed in range(600, 600 + arguments.seeds)
                ]
                print(
                    f"{name}, {'late' if late else 'prompt'} rewards, changing at {changes_at}: "
                    f"{np.mean(found):,.0f} ({', '.join(f'{each:,.0f}' for each in found)})",
                    flush=True,
                )


def scale(arguments):
    count = arguments.decisions or 1_000_000
    times = [time.process_time()]

    def watch(done):
        if done % (count // 10) == 0:
            times.append(time.process_time())
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            rate = count // 10 / (times[-1] - times[-2])
            print(f"{done:,}: {rate:,.0f} a CPU second, peak memory {peak:,.0f} MB", flush=True)

    play(Ours, count, watch=watch)


def crashes(arguments):
    with TemporaryDirectory() as folder:
        files, answers = survive_live_kills(Path(folder), arguments.kills)
    print(
        f"{arguments.kills} kills over {files} files: none of {answers:,} returned decisions and "
        "accepted rewards was lost or doubled, and the file verified after each kill"
    )


def main() -> None:
    parts = {each.__name__: each for each in (regret, scale, crashes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--decisions", type=int)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
