"""Who plays each leg, and when a round comes.

After a round the new draft plays greedily against the published policy. If it loses, the holder
plays too, so that a lucky record does not last. Then the draft explores until the next round, and
those legs are its contest as a sampled policy. Every fact that this needs is a stored parameter.
"""

from collections.abc import Callable, Sequence
from math import fsum, gcd

import numpy as np

from fcqldb.learners.base import Step
from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.contests import Contests, Entrant
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import FixedPolicy, Policy
from fcqldb.store.turns import Turn, read_published, read_turn
from fcqldb.store.writer import OPEN, Store


class Schedule:
    """Follows the steps, and sets `acting` to the policy whose turn it is."""

    def __init__(self, store: Store, next_round: Callable[[], None]) -> None:
        self._store, self._next_round = store, next_round
        self._facts = store.policy.parameters
        self.contests = Contests(store)
        self._published: tuple[Entrant, Policy] | None = None
        self._turn_tick, self._turn = read_turn(store.database, store.tick + 1)
        self._steps: list[Step] = []
        """Those of the open leg."""
        self._seen: set[object] = set()
        self._explored = self._count_explored()
        self.refresh()

    def _count_explored(self) -> int:
        return len(self.contests.legs(self._draft(True), constants.EXPLORER_LEGS))

    def _fact(self, name: str) -> float:
        return self._facts.get(name, 0.0)

    def _draft(self, sampled: bool) -> Entrant:
        return Entrant(self._fact("draft_tick"), sampled)

    @property
    def published(self) -> Policy:
        """The published policy, read once for each holder."""
        holder = self.contests.holder
        if holder is None:
            return self._store.policy
        if self._published is None or self._published[0] != holder:
            self._store.flush()
            self._published = holder, read_published(self._store.database, self._store.run)
        return self._published[1]

    def refresh(self) -> None:
        """Take up the player's policy as it now stands."""
        is_holder = self._turn.player == "published"
        playing = self.published if is_holder else self._turn.playing(self._store.policy)
        self.acting = FixedPolicy.of(playing)
        self._limit = int(self._fact("leg_limit")) or constants.LEAST_LEG

    def hand_over(self, turn: Turn) -> None:
        """Begin a new leg with another player, or with the same one after a change of policy."""
        self._turn_tick, self._turn = self._store.tick, turn
        self._store.set_turn(turn)
        self._steps.clear()
        self._seen.clear()
        self.refresh()

    def restart(self) -> None:
        """Explore afresh, after a user or a log has changed the policy."""
        self._published, self._explored = None, self._count_explored()
        self._store.set_parameter("challenging", 0.0)
        self._store.set_parameter("legs_owed", 0.0)
        self.hand_over(Turn("explorer"))

    def resume(self, steps: Sequence[Step]) -> None:
        """Recall the open leg, from the steps of the open episode."""
        played = min(len(steps), self._store.tick - int(self._turn_tick)) % self._limit
        self._steps = list(steps[len(steps) - played :])
        self._seen = {step.state for step in self._steps}

    def follow(self, step: Step) -> None:
        """Take a step into the open leg, and end that if it is long enough or going round."""
        steps, player = self._steps, self._turn.player
        steps.append(step)
        if self._store.ending != OPEN:
            return
        if len(steps) >= self._limit:
            self.end_leg()
        elif player == "trial":
            self._seen.add(step.state)
            if step.next_state in self._seen:
                self.hand_over(Turn("explorer"))
        elif player != "explorer" and (rate := _rate_of_cycle(steps)) is not None:
            self.end_leg(max(int(self._fact("longest_episode")) - len(steps), 0), rate)

    def abandon_leg(self) -> None:
        """Forget a leg whose episode could not be continued."""
        self._steps.clear()
        self._seen.clear()

    def end_leg(self, unplayed: int | None = None, rate: float = 0.0) -> None:
        """Score the open leg, with any `unplayed` steps at a `rate`, and go on to the next."""
        store, player = self._store, self._turn.player
        from_start = len(self._steps) == store.step
        is_scored = self._explored < constants.EXPLORER_LEGS and (
            from_start or not self._fact("terminates")
        )
        if player in ("challenger", "published") or (player == "explorer" and is_scored):
            entrant = self.contests.holder if player == "published" else None
            reward = fsum(step.reward for step in self._steps) + rate * (unplayed or 0)
            self.contests.add_leg(
                entrant or self._draft(player == "explorer"),
                len(self._steps) + (unplayed or 0), reward, from_start,
            )  # fmt: skip
            self._explored += player == "explorer"
        self.abandon_leg()
        is_new = False
        if player == "challenger":
            self._judge_greedy()
        elif player == "published":
            store.set_parameter("legs_owed", self._fact("legs_owed") - 1)
            self.postpone_round()
        elif not self._is_contesting and store.tick >= self.round_due:
            self._judge_sampled()
            self._next_round()
            self._open_contest()
            is_new = True
        # An episode that a stuck policy leaves is no fair start for the next leg.
        is_left = unplayed is not None and self._fact("terminates")
        turn = Turn("explorer") if is_left else self._next_turn()
        if is_new or unplayed is not None or turn != self._turn:
            self.hand_over(turn)

    @property
    def _is_contesting(self) -> bool:
        return bool(self._fact("challenging") or self._fact("legs_owed"))

    @property
    def round_due(self) -> float:
        """The tick from which the next round may come."""
        return self._fact("round_due") or constants.LEAST_GAP

    def postpone_round(self) -> None:
        """A round needs new steps of exploring, so it is counted from the end of a contest."""
        if not self._is_contesting:
            tick = self._store.tick
            age = tick - self._fact("changed_tick")
            gap = np.clip(constants.GROWTH * age, constants.LEAST_GAP, constants.GREATEST_GAP)
            self._store.set_parameter("round_due", float(tick + int(gap)))

    def _next_turn(self) -> Turn:
        if self._fact("legs_owed"):
            return Turn("published")
        if self._fact("challenging"):
            return Turn("challenger")
        store = self._store
        is_flat = self._fact("draft_tick") and not self._fact("returns_vary")
        has_room = self._fact("trials") < constants.MOST_TRIALS and len(store.policy.actions) > 1
        # One episode in four is left to chance. A single step needs no policy to keep it on course.
        if is_flat and has_room and store.ending != OPEN and store.episode % 4 and store.step > 1:
            return self._trial()
        return Turn("explorer")

    def _trial(self) -> Turn:
        """A policy of one condition. Attributes and pairs of actions come in turn, in a shuffle."""
        store, trials = self._store, int(self._fact("trials"))
        store.set_parameter("trials", trials + 1.0)
        attributes, actions = store.policy.attributes, len(store.policy.actions)
        plans = len(attributes) * actions * (actions - 1)
        stride = next(n for n in range(int(0.6 * plans), 2 * plans) if gcd(n, plans) == 1)
        pair, index = divmod((store.run.seed + trials * stride) % plans, len(attributes))
        inside, shift = divmod(pair, actions - 1)
        share = np.random.default_rng([store.run.seed, store.tick]).uniform(0.35, 0.65)
        value = store.database.row("fitted/find_usual_value", attribute=index, share=share).value
        is_cut = attributes[index].kind == "number" and value is not None
        rule = (Condition(index, ">" if is_cut else "=", value),)
        return Turn("trial", rule, inside, (inside + shift + 1) % actions, constants.TRIAL_EPSILON)

    def _open_contest(self) -> None:
        store, holder, self._explored = self._store, self.contests.holder, 0
        assert holder is not None
        if not self._fact("returns_vary") or not self._fact("contested"):
            self.contests.publish(self._draft(False), "no contest: earlier returns were all alike")
            store.set_parameter("contested", self._fact("returns_vary"))
            store.set_parameter("legs_owed", constants.FEWEST_LEGS * self._fact("returns_vary"))
        else:
            # The better that sampling has done, the longer until greedy play is tried again.
            pause = 1 + max(self._fact("sampling_lead") - 1, 0) / 2
            if not holder.sampled or store.tick >= pause * self._fact("challenged_tick"):
                store.set_parameter("challenged_tick", float(store.tick))
                store.set_parameter("challenging", 1.0)
            played = len(self.contests.legs(holder, constants.FEWEST_LEGS))
            owed = max(self._fact("legs_owed"), constants.FEWEST_LEGS - played)
            store.set_parameter("legs_owed", float(owed))
        self.postpone_round()

    def _judge_greedy(self) -> None:
        store, draft, holder = self._store, self._draft(False), self.contests.holder
        assert holder is not None
        standing = self.contests.standing(draft, holder)
        assert standing is not None
        has_played = store.tick >= (1 + constants.CONTEST_SHARE) * self._fact("challenged_tick")
        is_over = standing.legs >= (constants.FEWEST_LEGS if has_played else constants.MOST_LEGS)
        if not is_over and standing.lead >= constants.HOPELESS:
            return
        is_soft = self._fact("softness") > constants.SOFT
        won = standing.lead >= (constants.BETTER if is_soft else constants.NOT_WORSE)
        verdict = "better" if standing.lead >= constants.BETTER else "not measurably worse"
        if not won:
            verdict = (
                "worse"
                if standing.lead < constants.NOT_WORSE
                else "fitted to a more random policy, and not better"
            )
        self.contests.settle(draft, standing, won, verdict)
        store.set_parameter(f"score_of_softness_{self._fact('softness_choice'):g}", standing.score)
        store.set_parameter("contests", self._fact("contests") + 1)
        if won and holder.sampled:
            store.set_parameter("sampling_lead", 0.0)
        store.set_parameter("challenging", 0.0)
        store.set_parameter(
            "legs_owed", 0.0 if won or holder.sampled else float((standing.legs + 1) // 2)
        )
        self.postpone_round()

    def _judge_sampled(self) -> None:
        """Chance can help only where one action leads to the next, and must prove that it does."""
        draft, holder = self._draft(True), self.contests.holder
        is_open = self._fact("contested") and self._fact("longest_episode") != 1
        if holder is None or holder == draft or not is_open or self._explored < 2:
            return
        if own := self.contests.standing(draft, self._draft(False)):
            fading = constants.SAMPLING_MEMORY
            lead = fading * self._fact("sampling_lead")
            lead += (1 - fading**2) ** 0.5 * float(np.clip(own.lead, -2, 2))
            self._store.set_parameter("sampling_lead", round(lead, 4))
        standing = self.contests.standing(draft, holder)
        pays = self._fact("sampling_lead") > constants.SAMPLING_PAYS
        if standing is not None and (holder.sampled or pays):
            won = standing.lead > (constants.NOT_WORSE if holder.sampled else 0)
            self.contests.settle(draft, standing, won, "not measurably worse" if won else "worse")
            if holder.sampled and not won:
                self._store.set_parameter("legs_owed", float(standing.legs // 3))


def _rate_of_cycle(steps: Sequence[Step]) -> float | None:
    """The reward a step, if the last steps have done nothing but go round one short cycle."""
    last = steps[-constants.STUCK_STEPS :]
    if len(last) < constants.STUCK_STEPS:
        return None
    for period in range(1, constants.STUCK_STEPS // 4 + 1):
        if all(
            (now.next_state, now.reward) == (before.next_state, before.reward)
            for now, before in zip(last[period:], last, strict=False)
        ):
            return fsum(step.reward for step in last[-period:]) / period
    return None
