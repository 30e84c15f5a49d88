"""Which policy took a step. A learner that makes drafts does not always play the published one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import Feature, Policy
from fcqldb.store.database import Database
from fcqldb.store.run import Run, read_draft, read_policy, read_rules, show_draft
from fcqldb.store.states import read_q_table

EXPLORER, CHALLENGER, PUBLISHED = "explorer", "challenger", "published"


class Turn(NamedTuple):
    """A player, with its draft. One of an older format has none."""

    player: str
    draft_id: int | None = None
    sampled: bool = False
    seed_episode: int | None = None
    """The episode whose environment seed the turn's episode gets, if that is another."""

    def playing(self, read: Callable[[int], Draft], bounds: Policy) -> Policy:
        """The policy that this player makes of its draft, under the prohibitions of another.

        `read` gives a draft by its id.
        """
        assert self.draft_id is not None
        draft = read(self.draft_id)
        if self.player != EXPLORER:
            return replace(draft.policy(bounds), parameters=draft.drawing(self.sampled))
        drawing, guide = {"doubt": draft.figures["exploring doubt"]}, None
        if share := draft.figures.get("guided"):
            start = Turn(CHALLENGER, int(draft.figures["guide"]), sampled=True)
            guide = start.playing(read, bounds), share
        explorer = replace(draft.policy(bounds, hopeful=True), parameters=drawing, guide=guide)
        return replace(explorer, model=draft.policy(bounds))


def read_turn(database: Database, tick: int) -> tuple[float, Turn]:
    """The turn in which a step falls, with the tick after which it began."""
    for row in database.rows("policy/read_turn", tick=tick):
        return row.tick, Turn(row.player, row.draft_id, bool(row.sampled), row.seed_episode)
    return 0, Turn(EXPLORER)


def read_player(database: Database, run: Run, tick: int) -> tuple[Turn, Policy]:
    """Who took a step, and by what policy, from a connection whose horizon is just before it.

    In an older format, the policy views go on showing the draft that played.
    """
    _, turn = read_turn(database, tick)
    if turn.draft_id is None and database.rows("policy/find_drafting_stretch", tick=tick):
        turn = Turn(PUBLISHED)  # An upgraded run plays that until its first round.
    show_draft(database, turn.draft_id is None and turn.player != PUBLISHED)
    policy = without_cautions(database, read_policy(database, run)[0])
    if turn.draft_id is not None and turn.player != PUBLISHED:
        return turn, turn.playing(partial(read_draft, database, actions=len(run.actions)), policy)
    if turn.player == CHALLENGER:
        return turn, replace(policy, parameters={})
    if turn.player == "trial":
        return turn, _trial_policy(database, policy, database.row("policy/read_turn", tick=tick))
    return turn, policy


def _trial_policy(database: Database, bounds: Policy, turn: Any) -> Policy:
    """One of format 2: an action where a rule holds, and another elsewhere."""
    (rule,) = read_rules(database, "policy/read_trial_rule", feature_id=turn.feature_id).values()
    actions = range(len(bounds.actions))
    features = {
        0: Feature(0, (), 1, [1.0 * (action == turn.outside_action_id) for action in actions]),
        1: Feature(1, rule, 1, [2.0 * (action == turn.inside_action_id) for action in actions]),
    }
    parameters = {"epsilon": turn.epsilon}
    return replace(bounds, features=features, q_row=lambda _: None, parameters=parameters)


def read_published(database: Database, run: Run) -> Policy:
    """For a writer, whose views show the newest values: the published policy, whole in memory."""
    show_draft(database, False)
    policy, table = read_policy(database, run)[0], read_q_table(database, len(run.actions))
    show_draft(database)
    model = policy.model
    if model is not None and model.q_row == policy.q_row:
        model = replace(model, q_row=table.get)
    return replace(policy, q_row=table.get, model=model)


def without_cautions(database: Database, policy: Policy) -> Policy:
    """What bounds a step in an environment, which may try an action that a log gave no support."""
    cautions = {row.feature_id for row in database.rows("logs/read_cautions")}
    kept = [each for each in policy.prohibitions if each.feature_id not in cautions]
    return replace(policy, prohibitions=kept) if cautions else policy
