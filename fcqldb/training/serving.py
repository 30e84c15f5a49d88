"""How a live decision follows from the policy. Deciding, `explain` and `verify` all go by this."""

from dataclasses import replace
from functools import partial
from hashlib import blake2b

from fcqldb.rules.policy import RANDOM, FixedPolicy, Mask, Policy
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import Run, read_draft, read_features, read_policy, read_run, show_draft
from fcqldb.store.turns import EXPLORER, Turn, without_cautions

CAUTIONED_SHARE = 0.02
"""What all the actions that lack support in a state share. It costs little if they are bad, and
shows one of them often enough to lift its caution within some hundred decisions."""


def decision_draw(seed: int, number: int) -> float:
    """The uniform draw of a run's decision."""
    hashed = blake2b(b"decide %d %d" % (seed, number), digest_size=8).digest()
    return (int.from_bytes(hashed) >> 11) / 2**53


def exploring_policy(database: Database, run: Run) -> Policy:
    """What decides live at the horizon: the newest model, exploring.

    Without one it is the published policy. Format 2 explored with that, and left its policy views
    showing it.
    """
    models = database.rows("drafts/find_newest", kind="model")
    show_draft(database, not models and not database.rows("live/find_unpublished_draft"))
    if models:
        read = partial(read_draft, database, actions=len(run.actions))
        return Turn(EXPLORER, models[0].draft_id).playing(read, read_features(database, run)[0])
    policy, table = read_policy(database, run)
    table.load()
    return policy


class Serving:
    """A policy as it decides live: exploring, and with a small share for cautioned actions."""

    def __init__(self, database: Database, policy: Policy) -> None:
        self.policy = FixedPolicy.of(policy)
        self.bounds = without_cautions(database, policy)
        """The policy with only the user's prohibitions."""
        cautions = [each for each in policy.prohibitions if each not in self.bounds.prohibitions]
        self._cautions = replace(policy, prohibitions=cautions) if cautions else None

    @classmethod
    def at_horizon(cls, database: Database) -> "Serving":
        """What decided at a reader's horizon."""
        return cls(database, exploring_policy(database, read_run(database)))

    def probabilities(self, state: State, mask: Mask) -> tuple[int, list[float]]:
        """The case that chooses, and each action's probability."""
        allowed = self.bounds.allowed(state, mask)
        if self._cautions is None:
            return self.policy.probabilities(state, allowed)
        flags = allowed or "1" * len(self.policy.actions)
        doubted = {caution.forbids for caution in self._cautions.forbidding(state)}
        doubted = {action for action in doubted if flags[action or 0] == "1"}
        if not doubted:
            return self.policy.probabilities(state, allowed)
        supported = "".join("0" if action in doubted else f for action, f in enumerate(flags))
        case, chances, share = RANDOM, [0.0] * len(flags), 1.0
        if "1" in supported:
            (case, chances), share = self.policy.probabilities(state, supported), CAUTIONED_SHARE
        return case, [
            share / len(doubted) if action in doubted else chance * (1 - share)
            for action, chance in enumerate(chances)
        ]
