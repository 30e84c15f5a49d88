"""Why the policy prefers an action. The evaluator decides; queries add the evidence."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcqldb.audit.answer import Answer, by_action
from fcqldb.audit.reasons import Reasons, Row
from fcqldb.errors import Error, whole_number
from fcqldb.rules.policy import LOG, Mask, Policy
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import read_policy
from fcqldb.store.states import digest, read_states
from fcqldb.store.turns import PUBLISHED, read_player, without_cautions
from fcqldb.training.acting import shown_order
from fcqldb.training.doubts import SeenValues, best_actions, tie
from fcqldb.training.open_run import OpenRun
from fcqldb.training.serving import Serving

_PLAYERS = {
    "explorer": "The newest {} took it, exploring.",
    "challenger": "The newest {} took it, in a contest.",
    "published": "The published policy took it, in a contest.",
}
_KINDS = {None: "draft", "model": "model", "short": "short policy"}


class Player(NamedTuple):
    """What made an earlier choice, and the probabilities that it gave."""

    policy: Policy
    probabilities: list[float]
    draft_id: int | None = None
    """The draft that it was read from, unless it was read from the policy views."""


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Answer):
    """One decision, taken apart."""

    action: Any
    """The action that was taken, for a logged step, and otherwise the greedy one."""
    state: pd.DataFrame
    actions: pd.DataFrame
    """Each action's value and any score, its chance of being chosen, and whether it is allowed."""
    rows: pd.DataFrame
    """The features, the other terms and the Q-table row that match, with the evidence for each."""
    contributions: pd.DataFrame
    """What each of those rows gives each action. An action's contributions add up to its value."""
    prohibitions: pd.DataFrame
    notes: tuple[str, ...]
    """Values that training never came near, and a tie between the best actions."""

    @property
    def values(self) -> "pd.Series[float]":
        """The value of each action, as `action_values` gives it."""
        return self.actions.set_index("action")["value"]

    @property
    def probabilities(self) -> "pd.Series[float]":
        """The probability of each action."""
        return self.actions.set_index("action")["probability"]

    def shown(self) -> dict[str, pd.DataFrame]:
        rows = self.rows.set_index("row")
        values = by_action(self.contributions, ["row"], "value")
        names = ["feature_id", "rule", "decides"]
        if rows["part"].nunique() > 1:
            names.insert(0, "part")
        evidence = rows.drop(columns=["part", "rule", "tier", "decides"])
        return {
            "State": self.state.astype(object).fillna("(missing)"),
            "Actions": self.actions,
            "Rows that match, and their values": pd.concat([rows[names], values], axis="columns"),
            "Evidence for those rows": evidence.dropna(thresh=2),
            "Prohibitions": self.prohibitions,
        }


def explain_step(knowledge: OpenRun, episode: int, step: int) -> Explanation:
    """Explain a logged step by the knowledge that it acted on."""
    database = knowledge.database
    episode, step = whole_number(episode, "episode", 1), whole_number(step, "step", 1)
    with database.transaction():
        found = database.rows("audit/find_step", episode=episode, step=step)
        if not found:
            raise Error(_why_no_step(knowledge, episode, step))
        (row,) = found
        state = read_states(database, [row.state_id])[row.state_id]
    for decision in database.rows("live/find_key_of_step", tick=row.tick):
        return explain_decision(knowledge, decision.key)
    name = knowledge.run.actions[row.action_id].name
    opening = f"Episode {episode}, step {step} took {name} and earned {row.reward:g}."
    if row.chooser == LOG:
        opening += " It came from a log, so this is how the learned policy sees it."
        return explain_state(knowledge, state, row.mask, row.action_id, opening)
    with knowledge.at_tick(row.tick - 0.5) as past:
        turn, policy = read_player(past.database, past.run, row.tick)
        _, chances = policy.probabilities(state, policy.allowed(state, row.mask))
        if turn.player == "trial":  # It has no values, so those of the newest draft are shown.
            policy = without_cautions(past.database, read_policy(past.database, past.run)[0])
        player = Player(policy, chances, None if turn.player == PUBLISHED else turn.draft_id)
        opening += _who_played(past, row.tick, turn.player)
        return explain_state(past, state, row.mask, row.action_id, opening, player)


def explain_decision(knowledge: OpenRun, key: str) -> Explanation:
    """Explain a live decision by the policy that made it."""
    found = knowledge.database.rows("live/find_decision", key=key)
    if not found:
        raise Error(f"No decision has the key {key!r:.80}.")
    (row,) = found
    with knowledge.at_tick(row.policy_tick) as past:
        serving, state = Serving.at_horizon(past.database), tuple(json.loads(row.state))
        actions = serving.policy.actions
        closed = "earned" if row.status == "rewarded" else "expired with the reward"
        result = "is pending" if row.reward is None else f"{closed} {row.reward:g}"
        opening = (
            f"The decision {key!r:.80} took {actions[row.action_id].name} with probability "
            f"{row.probability:.3g}, and {result}."
        )
        if past.database.row("live/count_edits").edits > row.edits:
            opening += (
                " The policy was edited both before and after it with no step between, and what "
                "follows has both edits."
            )
        mask = row.mask and row.mask.ljust(len(actions), "0")
        _, chances = serving.probabilities(state, mask)
        models = past.database.rows("drafts/find_newest", kind="model")
        player = Player(serving.bounds, chances, models[0].draft_id if models else None)
        if models:
            opening += " " + _PLAYERS["explorer"].format("model")
        return explain_state(past, state, mask, row.action_id, opening, player)


def _who_played(past: OpenRun, tick: int, player: str) -> str:
    """Who took a step, in a run that has drafts."""
    kind, is_as_logged = None, player != PUBLISHED
    for turn in past.database.rows("audit/explain_turn", tick=tick):
        if player == "trial":
            choice = f"{turn.inside_action} where {turn.rule}, and else {turn.outside_action}"
            return f" A trial policy took it: {choice}."
        kind, is_as_logged = turn.kind, turn.player == player
    if past.database.row("drafts/read_published").contest_id is None:
        return ""
    if not is_as_logged:
        return " The published policy took it."
    return " " + _PLAYERS[player].format(_KINDS[kind])


def _why_no_step(knowledge: OpenRun, episode: int, step: int) -> str:
    log = knowledge.database.row("audit/describe_missing_step", episode=episode, step=step)
    if episode > log.episodes:
        return f"There is no episode {episode:,}: the log has {log.episodes:,}."
    if step > log.steps:
        return f"Episode {episode:,} has {log.steps:,} steps, so there is no step {step:,}."
    cause = "the retention limit dropped it" if log.dropped else "run `fcqldb verify`"
    return f"Episode {episode:,}, step {step:,} is no longer in the log: {cause}."


def explain_state(
    knowledge: OpenRun,
    state: State,
    mask: Mask,
    taken: int | None = None,
    opening: str = "",
    player: Player | None = None,
) -> Explanation:
    """Explain the choice in one state, memory included. By default it is the published policy's."""
    database = knowledge.database
    with database.transaction():
        policy = knowledge.actor.policy if player is None else player.policy
        allowed, scores = policy.allowed(state, mask), policy.values(state)
        best = best_actions(policy, state, scores, allowed)
        greedy, notes = best[0], tie(policy, best)
        if taken is None:
            notes = [*SeenValues(database, knowledge.run).unseen(state), *notes]
        if player is not None:
            probabilities = player.probabilities
        elif knowledge.way.sampled:
            opening += " The published policy samples."
            probabilities = policy.probabilities(state, allowed)[1]
        else:
            probabilities = [float(index == greedy) for index in range(len(scores))]
        focus = greedy if taken is None else taken
        drafted = None if player is None else player.draft_id
        reasons = Reasons(database, policy, drafted, state, allowed)
        rows, contributions = _with_evidence(database, reasons.rows(), state, policy.combine)
        forbidding = [prohibition.feature_id for prohibition in policy.forbidding(state)]
        prohibitions = database.frame("audit/explain_prohibitions", ids=json.dumps(forbidding))
        values, basis = reasons.model.values(state), reasons.sentence()
    evidence = contributions[contributions["action_id"] == focus]
    repeated = ["feature_id", "action_id", "action", "value", "contribution"]
    rows = rows.merge(evidence.drop(columns=repeated), on="row")
    indices = range(len(values))
    actions = pd.DataFrame({
        "action": [action.value for action in policy.actions],
        "action_name": [action.name for action in policy.actions],
        "value": values,
        **({"score": scores} if reasons.has_scores else {}),
        "probability": probabilities,
        "allowed": [allowed is None or allowed[index] == "1" for index in indices],
        "greedy": [index == greedy for index in indices],
        "taken": [None if taken is None else index == taken for index in indices],
    }).iloc[shown_order(policy.actions)].reset_index(drop=True)  # fmt: skip
    named = [(a.name, value) for a, value in zip(policy.attributes, state, strict=True)]
    headline = f"{opening} The greedy action is {policy.actions[greedy].name}. {basis}"
    headline += "".join(f" There is {note}." for note in notes)
    return Explanation(
        headline.strip(),
        policy.actions[focus].native(),
        pd.DataFrame(named, columns=["attribute", "value"], dtype=object),
        actions,
        rows,
        contributions,
        prohibitions,
        tuple(notes),
    )


def _with_evidence(
    database: Database, rows: list[Row], state: State, combine: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `rows` and `contributions`."""
    keys = json.dumps([row.key for row in rows])
    described = database.frame("audit/explain_rows", rows=keys)
    for place, name in enumerate(("rule", "tier", "decides", "part"), start=2):
        described.insert(place, name, [getattr(row, name) for row in rows])
    contributions = database.frame("audit/explain_contributions", rows=keys, digest=digest(state))
    values = np.array([row.values for row in rows])
    counts = np.array([[row.counts] for row in rows], bool)
    if combine == "max" and rows:
        largest = np.where(counts, values, -np.inf).argmax(axis=0)
        counts = np.arange(len(rows))[:, None] == largest
    contributions.insert(5, "value", values.ravel())
    contributions.insert(6, "contribution", np.where(counts, values, 0.0).ravel())
    return described.astype({"decides": int}), contributions
