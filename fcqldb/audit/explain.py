"""Why the policy prefers an action. The evaluator decides; queries add the evidence."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fcqldb.audit.answer import Answer, by_action
from fcqldb.errors import Error, whole_number
from fcqldb.rules.policy import FEATURE, LOG, RANDOM, Mask, Policy
from fcqldb.rules.text import rule_text
from fcqldb.spaces.values import State
from fcqldb.store.states import digest, read_states
from fcqldb.store.turns import Turn, read_player
from fcqldb.training.acting import shown_order
from fcqldb.training.doubts import SeenValues, tie
from fcqldb.training.open_run import OpenRun
from fcqldb.training.serving import Serving


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Answer):
    """One decision, taken apart."""

    action: Any
    """The action that was taken, for a logged step, and otherwise the greedy one."""
    state: pd.DataFrame
    actions: pd.DataFrame
    """Each action's value, its chance of being chosen, and whether it is allowed."""
    rows: pd.DataFrame
    """The features and the Q-table row that match, with the evidence for each."""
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
        return {
            "State": self.state.astype(object).fillna("(missing)"),
            "Actions": self.actions,
            "Rows that match, and their values": pd.concat([rows[names], values], axis="columns"),
            "Evidence for those rows": rows.drop(columns=["rule", "tier", "decides"]),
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
        turn, draft = read_player(past.database, past.run, row.tick)
        opening += _player(past, turn)
        _, chances = turn.playing(draft).probabilities(state, draft.allowed(state, row.mask))
        return explain_state(past, state, row.mask, row.action_id, opening, (draft, chances))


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
        return explain_state(past, state, mask, row.action_id, opening, (serving.bounds, chances))


def _player(past: OpenRun, turn: Turn) -> str:
    """Who took a step, in a run that has drafts."""
    if turn.player == "trial":
        names = [past.run.actions[action or 0].name for action in (turn.inside, turn.outside)]
        where = rule_text(turn.rule, past.run.attributes)
        return f" A trial policy took it: {names[0]} where {where}, and else {names[1]}."
    if not past.database.rows("fitted/read_holder"):
        return ""
    return {
        "explorer": " The newest draft took it, exploring.",
        "challenger": " The newest draft took it, in a contest.",
        "published": " The published policy took it, in a contest.",
    }[turn.player]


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
    player: tuple[Policy, list[float]] | None = None,
) -> Explanation:
    """Explain the choice in one state, memory included.

    `player` is the policy that made it earlier, and the probabilities that it then gave.
    """
    database = knowledge.database
    with database.transaction():
        policy, played = player or (knowledge.actor.policy, None)
        allowed = policy.allowed(state, mask)
        greedy = policy.greedy(state, allowed)
        case, probabilities = policy.probabilities(state, allowed)
        notes = tie(policy, policy.values(state), allowed)
        if taken is None:
            notes = [*SeenValues(database, knowledge.run).unseen(state), *notes]
        if played is not None:
            probabilities = played
        elif knowledge.way.sampled:
            opening += " The published policy samples."
        else:
            probabilities = [float(index == greedy) for index in range(len(probabilities))]
        focus = greedy if taken is None else taken
        deciding, table_row = policy.deciding(state)
        # Rows are named by feature id, the Q-table row by 0 and the baseline by -1.
        matching = [(f.feature_id, f in deciding) for f in policy.matching(state)]
        if policy.q_row(state) is not None:
            matching.append((0, table_row is not None))
        if policy.baseline.rules:
            matching.append((-1, True))
        asked = {"rows": json.dumps(matching), "digest": digest(state)}
        contributions = database.frame(
            "audit/explain_contributions", **asked, baseline=policy.baseline.of(state)
        )
        rows = database.frame("audit/explain_rows", rows=asked["rows"])
        forbidding = [prohibition.feature_id for prohibition in policy.forbidding(state)]
        prohibitions = database.frame("audit/explain_prohibitions", ids=json.dumps(forbidding))
        values = policy.action_values(state)
    evidence = contributions[contributions["action_id"] == focus]
    repeated = ["feature_id", "action_id", "action", "value", "contribution"]
    rows = rows.merge(evidence.drop(columns=repeated), on="row")
    indices = range(len(values))
    actions = pd.DataFrame({
        "action": [action.value for action in policy.actions],
        "action_name": [action.name for action in policy.actions],
        "value": values,
        "probability": probabilities,
        "allowed": [allowed is None or allowed[index] == "1" for index in indices],
        "greedy": [index == greedy for index in indices],
        "taken": [None if taken is None else index == taken for index in indices],
    }).iloc[shown_order(policy.actions)].reset_index(drop=True)  # fmt: skip
    named = [(a.name, value) for a, value in zip(policy.attributes, state, strict=True)]
    headline = (
        f"{opening} The greedy action is {policy.actions[greedy].name}. "
        f"{_basis(case, len(deciding), policy.combine)}"
    )
    if policy.baseline.rules:
        headline += " The baseline adds the same to every action."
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


def _basis(case: int, features: int, combine: str) -> str:
    if case == RANDOM:
        return "No feature or Q-table row matches, so every value is 0."
    how = "sum" if combine == "sum" else "largest"
    if case == FEATURE:
        several = f"Each value is the {how} over {features} features."
        return several if features > 1 else "One feature decides."
    if features:
        return f"Each value is the {how} over the state's Q-table row and {features} feature(s)."
    return "The state's Q-table row decides."
