"""Contests: the new drafts and the published policy play the same episodes, and one is published.

A leg is an episode, or the start of a long one. The entrants take turns, a leg each.
"""

from collections.abc import Mapping, Sequence
from math import fsum, inf
from typing import Any

import numpy as np

from fcqldb.learners.fitted.players import Players
from fcqldb.learners.fitted.schedule import LEAST_GAP, Schedule
from fcqldb.rules.columns import Floats
from fcqldb.store.drafts import Result, record_contest
from fcqldb.store.turns import CHALLENGER, EXPLORER, PUBLISHED, Turn, read_turn
from fcqldb.store.writer import ABANDONED, OPEN, Store

TOLERANCE = 0.02
"""A short policy may give up this share of what the best entrant gains over chance."""
NOT_WORSE = 0.5
"""In standard errors. A newer draft has seen more, so it wins unless it is so far behind."""
FALLS_SHORT = 1.5
"""The same for a readable policy against a longer one."""
READABLE = 15
"""In conditions and terms."""
SHARE = 0.35
"""No contest begins while contests have taken more than this share of the later steps."""
LENGTH = 0.1
"""A contest takes this share of the steps before it, or so many legs of each entrant."""
MOST_LEGS = 100
SAMPLING_PAYS = 1.5
"""In standard errors. From this lead on, the drafts may draw their actions."""
LEAST_PENALTY = 1 / 30
PROVING, PROVING_LEGS = 5, 5
"""In a run with a starting policy, a contest goes on while a challenger leads: for up to so many
times its usual length, and for at least so many legs."""


def lead(scores: Floats, others: Floats, allowance: float = 0.0) -> float:
    """How far some scores and an allowance are above others, in standard errors of the pairs."""
    differences = scores - others + allowance
    error = differences.std() / max(len(differences) - 1, 1) ** 0.5
    least = 1e-9 * np.abs([scores, others]).max() + 1e-300
    return round(float(np.clip(differences.mean() / max(error, least), -99, 99)), 4)


def falls_short(scores: Floats, others: Floats, allowance: float) -> bool:
    """Whether some scores and an allowance are measurably below others.

    Chance would as often favour them, so the legs that they win show its size. One disaster among
    equal legs is therefore no chance.
    """
    differences = scores - others
    error = (2 * (differences.clip(min=0) ** 2).mean() / len(scores)) ** 0.5
    return bool(differences.mean() + allowance < -FALLS_SHORT * error - 1e-9 * abs(others.mean()))


def is_proven(scores: Floats, others: Floats) -> bool:
    """Whether some scores are above others beyond Student's t at about 1 in 1,000."""
    return len(scores) > 2 and lead(scores, others) > 3.1 + 12 / (len(scores) - 2)


def winner(scores: Mapping[Turn, Floats], sizes: Mapping[Turn, float], chance: float) -> Turn:
    """The entrant to publish. A model's size is infinite.

    Readable policies come first and models last, and new drafts before the published one unless
    it is shorter. The first that is not measurably behind any other wins. An exact tie is no
    reason to replace a short policy with one that is no shorter.
    """
    best = max(each.mean() for each in scores.values())
    tolerated = TOLERANCE * abs(best - chance)
    held_size = next(sizes[each] for each in scores if each.player == PUBLISHED)

    def holds_against(entrant: Turn, other: Turn) -> bool:
        is_shorter = sizes[entrant] < sizes[other]
        is_tied = (scores[entrant] == scores[other]).all()
        if is_tied and other.player == PUBLISHED and sizes[other] < inf:
            return is_shorter or other == entrant
        is_plainer = is_shorter and (entrant.player == PUBLISHED or sizes[other] > READABLE)
        if is_plainer and sizes[entrant] <= READABLE:
            return not falls_short(scores[entrant], scores[other], tolerated)
        allowance = tolerated if is_shorter and sizes[other] == inf else 0.0
        return lead(scores[entrant], scores[other], allowance) >= -NOT_WORSE

    def place(entrant: Turn) -> tuple[bool, ...]:
        size, is_held = sizes[entrant], entrant.player == PUBLISHED
        return size == inf, size > READABLE, held_size < size <= READABLE, is_held

    order = sorted(scores, key=place)
    return next(each for each in order if all(holds_against(each, other) for other in order))


class Contests:
    """Follows the steps of the open contest. All that it knows is in the file."""

    def __init__(self, store: Store, players: Players, schedule: Schedule) -> None:
        self._store, self._database = store, store.database
        self._players, self._schedule = players, schedule
        self.rewards: list[float] = []
        """Those of the open leg."""

    @property
    def is_playing(self) -> bool:
        """Whether a leg is open."""
        return self._players.turn.player != EXPLORER and bool(self._schedule.contest_tick)

    @property
    def is_due(self) -> bool:
        """Whether a contest may begin."""
        half = self._store.tick / 2
        spent = self._database.row("fitted/count_contest_steps", after=half).steps
        return not self._schedule.contest_tick and spent <= SHARE * half

    @property
    def sampling_pays(self) -> bool:
        """Whether drawing actions has earned measurably more than greedy play."""
        return self._schedule.sampling_lead > SAMPLING_PAYS

    def open(self) -> None:
        """Begin a contest for the newest short policy and its model."""
        schedule, tick = self._schedule, self._store.tick
        recent = self._database.row("fitted/describe_episodes")
        whole_episode = min(2 * (recent.longest or tick // 4), 1000)
        schedule.leg_limit = max(LEAST_GAP, tick // 20, whole_episode)
        schedule.terminates, schedule.contest_tick = recent.terminates, tick
        schedule.write(self._store)

    def close(self) -> None:
        """End the open contest, if there is one, and explore."""
        self._schedule.contest_tick = 0
        self._schedule.write(self._store)
        self.rewards.clear()
        self._players.explore()

    def follow(self, reward: float) -> None:
        """Take a step. An entrant waits for a new episode, unless episodes never end."""
        store, schedule = self._store, self._schedule
        if self.is_playing:
            self.rewards.append(reward)
            if store.ending == OPEN and len(self.rewards) >= schedule.leg_limit:
                self._end_leg()
        elif schedule.contest_tick and not schedule.terminates:
            is_long = store.step >= schedule.leg_limit
            if is_long and store.ending == OPEN:
                self._next_leg()

    def finish_episode(self) -> None:
        """Go on to the next leg."""
        if self.rewards and self._store.ending != ABANDONED:
            self._end_leg()
        elif self._schedule.contest_tick:
            self._next_leg()

    def _entrants(self) -> list[Turn]:
        players = self._players
        short, holder = players.newest("short"), players.holder
        entrants = [
            players.entrant(CHALLENGER, short.draft_id),
            Turn(CHALLENGER, short.model_id),
            Turn(PUBLISHED, holder.draft_id, bool(holder.sampled)),
        ]
        if self.sampling_pays:
            entrants.append(Turn(CHALLENGER, short.model_id, sampled=True))
        return entrants

    def _end_leg(self) -> None:
        store, turn, steps = self._store, self._players.turn, len(self.rewards)
        if turn.player == PUBLISHED:
            policy_tick = self._players.holder.policy_tick or 0
        else:
            policy_tick = self._database.row("drafts/read_head", draft_id=turn.draft_id).tick
        leg = store.tick, policy_tick, turn.sampled, steps, fsum(self.rewards), steps == store.step
        self._database.insert("leg", [leg])
        self._next_leg()

    def _next_leg(self) -> None:
        store, schedule, entrants = self._store, self._schedule, self._entrants()
        self.rewards.clear()
        store.flush()
        legs = self._database.rows("fitted/read_legs", after=schedule.contest_tick)
        each_played, place = divmod(len(legs), len(entrants))
        if each_played and not place and self._is_over(entrants, legs):
            self._judge(self._scores(entrants, legs))
            self.close()
        elif store.ending == OPEN and schedule.terminates:
            self._players.explore()
        else:
            seed_episode: int | None = store.episode + 1
            if place:
                seed_episode = read_turn(self._database, legs[-1].tick)[1].seed_episode
            self._players.hand_over(entrants[place]._replace(seed_episode=seed_episode))

    def _scores(self, entrants: Sequence[Turn], legs: Sequence[Any]) -> dict[Turn, Floats]:
        return dict(zip(entrants, self._earned(legs).reshape(-1, len(entrants)).T, strict=True))

    def _is_over(self, entrants: Sequence[Turn], legs: Sequence[Any]) -> bool:
        """Whether a contest ends, now that its entrants have played equally often."""
        each_played = len(legs) // len(entrants)
        length = sum(leg.steps for leg in legs) / (LENGTH * self._schedule.contest_tick)
        if each_played >= MOST_LEGS or length < 1 or not self._has_start:
            return each_played >= MOST_LEGS or length >= 1
        if length >= PROVING and each_played >= PROVING_LEGS:
            return True
        scores = self._scores(entrants, legs)
        held = scores[entrants[2]]
        leaders = [each for each in scores.values() if lead(each, held) > 1]
        return not leaders or any(self._may_replace(each, held) for each in leaders)

    @property
    def _has_start(self) -> bool:
        return self._store.run.settings.get("start") is not None

    def _may_replace(self, scores: Floats, held: Floats) -> bool:
        """With a starting policy, a challenger must prove better than that or than the holder."""
        if not self._has_start or is_proven(scores, held):
            return True
        schedule = self._schedule
        if self._players.start_holds or schedule.start_terminates != schedule.terminates:
            return False
        return is_proven(scores, np.full(len(scores), schedule.start_score))

    def _earned(self, legs: Sequence[Any]) -> Floats:
        if self._schedule.terminates:
            return np.array([leg.reward for leg in legs])
        return np.array([leg.reward / leg.steps for leg in legs])

    def _size(self, entrant: Turn) -> float:
        if entrant.draft_id is None:
            return inf
        return self._players.draft(entrant.draft_id).figures.get("size", inf)

    def _texts(self, entrant: Turn) -> list[str]:
        if entrant.draft_id is None:
            return []
        return [entry.text for entry in self._players.draft(entrant.draft_id).entries]

    def _judge(self, scores: Mapping[Turn, Floats]) -> None:
        schedule, (short, model, holder, *sampled) = self._schedule, scores
        chance = self._earned(self._database.rows("fitted/read_first_episodes", last=LEAST_GAP))
        held, start_holds = scores[holder], self._players.start_holds
        eligible = {
            each: own
            for each, own in scores.items()
            if each == holder or self._may_replace(own, held)
        }
        chosen = winner(eligible, {each: self._size(each) for each in eligible}, chance.mean())
        if start_holds:
            if schedule.start_terminates != schedule.terminates:
                schedule.start_terminates, schedule.start_legs = schedule.terminates, 0
            schedule.start_legs += len(held)
            schedule.start_score += float((held - schedule.start_score).sum()) / schedule.start_legs
        elif chosen == holder and self._texts(short) == self._texts(holder):
            chosen = short  # It comes with a newer model.
        self._record(scores, holder, chosen)
        best = max((scores[each] for each in (model, *sampled)), key=np.mean)
        if falls_short(scores[short], best, TOLERANCE * abs(best.mean() - chance.mean())):
            schedule.penalty = max(schedule.penalty / 3, LEAST_PENALTY)
        else:
            schedule.penalty = min(2 * schedule.penalty, 1.0)
        self._weigh_sampling(scores[model], scores[sampled[0]] if sampled else None)

    def _record(self, scores: Mapping[Turn, Floats], holder: Turn, chosen: Turn) -> None:
        """Write a row of `contests` for each challenger, the winner's last."""
        held, holder_tick = scores[holder], self._players.holder.policy_tick
        for entrant in sorted(set(scores) - {holder}, key=lambda each: (each == chosen, each)):
            assert entrant.draft_id is not None
            ahead = lead(scores[entrant], held)
            result = Result(
                len(held), float(scores[entrant].mean()), holder_tick, float(held.mean()),
                not self._schedule.terminates, ahead,
            )  # fmt: skip
            if entrant == chosen:
                reason = "better" if ahead >= 2 else "not measurably worse"
                self._players.publish(entrant, result, reason)
            else:
                reason = "worse" if ahead < -NOT_WORSE else "another was as short and as good"
                if ahead >= -NOT_WORSE and not self._may_replace(scores[entrant], held):
                    reason = "not measurably better"
                record_contest(
                    self._store, entrant.draft_id, entrant.sampled, result, False, reason
                )

    def _weigh_sampling(self, greedy: Floats, drawn: Floats | None) -> None:
        """Until the sampled model is an entrant, the explorer shows what drawing earns."""
        schedule = self._schedule
        if drawn is None:
            since = 0.7 * schedule.contest_tick
            drawn = self._earned(self._database.rows("fitted/read_explored_episodes", after=since))
        freedom = len(drawn) + len(greedy) - 2
        if len(drawn) and freedom:
            variance = (drawn.var() * len(drawn) + greedy.var() * len(greedy)) / freedom
            error = (variance * (1 / len(drawn) + 1 / len(greedy))) ** 0.5 + 1e-300
            ahead = float(np.clip((drawn.mean() - greedy.mean()) / error, -3, 3))
            # The squares of the two shares add up to 1, so that noise keeps a spread of 1.
            schedule.sampling_lead = round(0.8 * schedule.sampling_lead + 0.6 * ahead, 4)
