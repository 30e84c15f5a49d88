"""Set a policy against the logging policy and the best single action, and say what that shows."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from fcqldb.logs.assessing.contrasts import Comparer
from fcqldb.logs.assessing.decisions import AFTERWARDS, HIDDEN_CAUSE, Decider, Decisions, Use, ask
from fcqldb.logs.assessing.estimates import Interval, Trial, Worth, rounded
from fcqldb.rules.scorecard import places_read
from fcqldb.tables.table import Array

BETTER, WORSE = "better than the logging policy", "worse than the logging policy"
UNSURE = "too little evidence of any gain"
_LEAST_EPISODES, _LEAST_UNITS = 30, 10
"""An interval rests on averages, so with fewer effective ones nothing is concluded from it."""
_NAMED = 5


class Assessment:
    """One policy on one set of logged decisions, of which it never saw the held-out ones."""

    def __init__(
        self, decider: Decider, log: Decisions, discount: float, uses: Sequence[Use]
    ) -> None:
        self._decider, self._log, self._discount, self._uses = decider, log, discount, uses
        self.answers = ask(decider, log)
        self.contrasts = Comparer(log, discount)
        chances = self.answers.chances[self.answers.groups, log.actions]
        self._chances = np.where(log.actions >= 0, chances, 0.0)
        self._names = [action.name for action in decider.policy.actions]
        self._taken = np.flatnonzero(self.answers.chances.any(axis=0))

    def contrast_rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `contrast`, without the tick."""
        return self.contrasts.rows(self._decider.policy, self.answers)

    def _trial(self, among: Array) -> Trial:
        """One action for all is one of only a few policies, so the fitted steps can try it too."""
        log = self._log
        if len(self._taken) == 1 and 0 < log.held_out.sum() < len(among):
            return Trial(log, among, self._discount, log.action_count)
        return Trial(log, among & log.held_out, self._discount)

    def estimate(self, remarks: Sequence[str] = ()) -> dict[str, Any] | None:
        """The columns of `policy_estimate` from the verdict on. None under two units."""
        log, greedy = self._log, self.answers.greedy
        trial = self._trial(log.adjusted)
        if trial.units < 2:
            return None
        own, logging = trial.worth(self._chances, greedy), trial.logging()
        gain, (action, single) = trial.interval(own, logging), self._best_single(trial)
        targeting = trial.interval(own, single)
        verdict, reason = self._verdict(gain, own)
        latest = log.sources == log.sources.max()
        alone: Interval | Literal[False] = gain
        if not latest[log.adjusted].all():
            last = self._trial(latest)
            alone = last.units > 1 and last.interval(
                last.worth(self._chances, greedy), last.logging()
            )
        is_stated = np.isclose(log.chances, log.probabilities)[log.adjusted]
        said = [
            *reason, *remarks, *self._on_targeting(action, targeting),
            *self._on_the_policy(own), *self._assumptions(is_stated.all()),
        ]  # fmt: skip
        return {
            "verdict": verdict,
            **_named(trial.interval(own), "policy_value", ""),
            **_named(trial.interval(logging), "logging_value", "logging_"),
            **_named(gain, "gain", "gain_"),
            "episodes": trial.episodes,
            "effective_sample_size": rounded(own.size),
            "propensities": ("estimated", "partly given", "given")[
                sum([*{*is_stated}]) + is_stated.all()
            ],
            "units": trial.units,
            "best_single_action": self._names[action],
            "best_single_value": trial.interval(single).value,
            **_named(targeting, "targeting_gain", "targeting_"),
            **_named(alone or (None, None, None), "log_gain", "log_gain_"),
            "remarks": " ".join(said),
        }

    def _best_single(self, trial: Trial) -> tuple[int, Worth]:
        """The best action on the fitted steps. Where it is not allowed, the policy stands in."""
        log, answers = self._log, self.answers
        fitted = log.adjusted & ~log.held_out
        ranked = self.contrasts.ranked(fitted if fitted.any() else log.adjusted)
        action = int(self._taken[0]) if len(self._taken) == 1 and fitted.any() else ranked[0]
        is_allowed = answers.allowed[answers.groups, action]
        chances = np.where(is_allowed, log.actions == action, self._chances)
        return action, trial.worth(chances, np.where(is_allowed, action, answers.greedy))

    def _verdict(self, gain: Interval, own: Worth) -> tuple[str, list[str]]:
        """The verdict, and the reason if the interval alone would give another."""
        if gain.low <= 0 <= gain.high:
            return UNSURE, []
        if own.size < _LEAST_EPISODES or own.units < _LEAST_UNITS:
            few = (
                f"{own.size:.0f} episodes"
                if own.size < _LEAST_EPISODES
                else f"{own.units:.0f} units"
            )
            return UNSURE, [
                f"The gain's interval excludes 0, but it rests on only about {few} that followed "
                "the policy, which is too few to trust it."
            ]
        if self._used_as(HIDDEN_CAUSE):
            return UNSURE, [
                "The gain's interval excludes 0, but it cannot allow for a hidden cause."
            ]
        policy = self._decider.policy
        rules = [each.rule for each in (*policy.features.values(), *policy.prohibitions)]
        reads = [*rules, *(policy.scorecard.inputs if policy.scorecard else ())]
        tested = {policy.attributes[place].name for read in reads for place in places_read(read)}
        tested |= {each.name for each in policy.attributes if self._decider.has_table}
        if gain.low > 0 and (suspects := tested.intersection(self._used_as(AFTERWARDS))):
            return UNSURE, [
                f"The gain's interval excludes 0, but the policy uses {_listed(sorted(suspects))}, "
                "which may not be known when a decision is made."
            ]
        return BETTER if gain.low > 0 else WORSE, []

    def _on_targeting(self, action: int, gain: Interval) -> Iterator[str]:
        name = self._names[action]
        if len(self._taken) == 1:
            yield f"The policy always takes {self._names[self._taken[0]]}: targeting adds nothing."
            if self._taken[0] != action:
                yield f"In this log, {name} did best."
            if not self._log.held_out.all():
                yield "So the estimate uses all rows, and allows for the choice of that action."
        elif gain.high < 0:
            yield f"Targeting adds nothing: always taking {name} does better, by {-gain.value:.3g}."
        elif gain.low <= 0:
            yield f"Targeting adds nothing that can be measured to always taking {name}."

    def _on_the_policy(self, own: Worth) -> Iterator[str]:
        answers = self.answers
        if self._decider.samples:
            yield "The policy draws its actions, the better ones more often."
        if own.unsupported >= 0.01:
            yield (
                f"For at least {own.unsupported:.0%} of its decisions the log has no similar row, "
                "so the intervals are widened."
            )
        share = answers.is_tied[answers.groups].sum()
        if share and not self._decider.samples:
            yield f"The best actions tie in {share:,} rows, where the first by name is taken."

    def _assumptions(self, is_stated: bool) -> Iterator[str]:
        if suspects := self._used_as(AFTERWARDS):
            yield afterwards(suspects)
        if self._used_as(HIDDEN_CAUSE):
            yield (
                "Episodes differ in their use of the actions more than the columns explain. The "
                "rules compare actions within each episode, but a verdict needs --propensity."
            )
        if is_stated:
            return
        log = self._log
        if (log.adjusted & ~np.isnan(log.probabilities) & (log.chances != log.probabilities)).any():
            yield "The stated propensities do not fit the logged actions, so they were estimated."
        yield (
            "It is assumed that every column used was known before the decision, and that nothing "
            "else swayed both the action and the reward."
        )
        if driving := self._used_as("predicts the action"):
            yield (
                f"The logged action can be predicted from {_listed(driving)}. If such a column was "
                "recorded after the decision, leave it out with --ignore."
            )

    def _used_as(self, use: str) -> list[str]:
        return sorted({each.name for each in self._uses if each.use == use})


def afterwards(names: Sequence[str]) -> str:
    """Why some columns are suspected, and what to do about it."""
    return (
        f"The logged action goes with {_listed(names)} more than the stated propensities allow, as "
        "it would with a column that was recorded after the decision. No verdict rests on such a "
        "column unless it is named with --known-before."
    )


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(map(repr, names[:_NAMED])) + rest


def _named(interval: Sequence[float | None], name: str, prefix: str) -> dict[str, float | None]:
    return dict(zip((name, f"{prefix}ci95_low", f"{prefix}ci95_high"), interval, strict=True))
