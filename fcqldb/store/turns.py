"""Which policy took a step. A learner that makes drafts does not always play the published one."""

from dataclasses import replace
from typing import NamedTuple

from fcqldb.rules.conditions import Rule
from fcqldb.rules.policy import Feature, Policy
from fcqldb.store.database import Database
from fcqldb.store.run import Run, read_policy, read_rules, show_draft
from fcqldb.store.states import read_q_table


class Turn(NamedTuple):
    """A player: `explorer`, `challenger`, `published` or `trial`."""

    player: str
    rule: Rule = ()
    inside: int | None = None
    """A trial policy's action where its rule holds."""
    outside: int | None = None
    epsilon: float | None = None

    def playing(self, draft: Policy) -> Policy:
        """The policy that this player makes of the newest draft. `published` has its own."""
        if self.player == "challenger":
            return replace(draft, parameters={})
        if self.player != "trial":
            return draft
        actions = range(len(draft.actions))
        features = {
            0: Feature(0, (), 1, [1.0 * (action == self.outside) for action in actions]),
            1: Feature(1, self.rule, 1, [2.0 * (action == self.inside) for action in actions]),
        }
        parameters = {"epsilon": self.epsilon or 0.0}
        return replace(draft, features=features, q_row=lambda _: None, parameters=parameters)


def read_turn(database: Database, tick: int) -> tuple[float, Turn]:
    """The turn in which a step falls, with the tick after which it began."""
    for row in database.rows("policy/read_turn", tick=tick):
        rule = read_rules(database, "policy/read_trial_rule", feature_id=row.feature_id)
        described = rule.get(row.feature_id, ()), row.inside_action_id, row.outside_action_id
        return row.tick, Turn(row.player, *described, row.epsilon)
    return 0, Turn("explorer")


def read_player(database: Database, run: Run, tick: int) -> tuple[Turn, Policy]:
    """Who took a step, and the draft behind it, from a connection whose horizon is just before it.

    The policy views go on showing that draft. `turn.playing(draft)` gives the step's probabilities.
    """
    _, turn = read_turn(database, tick)
    show_draft(database, turn.player != "published")
    return turn, without_cautions(database, read_policy(database, run)[0])


def read_published(database: Database, run: Run) -> Policy:
    """For a writer, whose views show the newest draft: the published policy, whole in memory."""
    show_draft(database, False)
    policy, table = read_policy(database, run)[0], read_q_table(database, len(run.actions))
    show_draft(database)
    return replace(policy, q_row=table.get)


def without_cautions(database: Database, policy: Policy) -> Policy:
    """What bounds a step in an environment, which may try an action that a log gave no support."""
    cautions = {row.feature_id for row in database.rows("logs/read_cautions")}
    kept = [each for each in policy.prohibitions if each.feature_id not in cautions]
    return replace(policy, prohibitions=kept) if cautions else policy
