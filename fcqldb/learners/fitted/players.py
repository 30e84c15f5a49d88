"""Who takes the next step: the newest model as it explores, a draft on trial, or the published."""

from typing import Any

from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import FixedPolicy, Policy
from fcqldb.store.drafts import Result, publish_features, record_contest
from fcqldb.store.run import read_draft
from fcqldb.store.turns import EXPLORER, PUBLISHED, Turn, read_published, read_turn
from fcqldb.store.writer import Store

GREEDY_EPSILON = 0.1
"""A greedy policy that is asked to draw takes a random action so often."""


class Players:
    """The stored drafts as policies, each read once."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self.turn_tick, self.turn = read_turn(store.database, store.tick + 1)
        self._drafts: dict[int, Draft] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take account of a change to the features or the prohibitions."""
        self._policies: dict[Turn, Policy] = {}
        self._published: Policy | None = None
        self.acting = self._policy(self.turn)

    def draft(self, draft_id: int) -> Draft:
        """A stored draft."""
        if draft_id not in self._drafts:
            actions = len(self._store.run.actions)
            self._drafts[draft_id] = read_draft(self._database, draft_id, actions)
        return self._drafts[draft_id]

    def newest(self, kind: str) -> Any:
        """The row of the newest `model` or `short` policy, or None."""
        return next(iter(self._database.rows("drafts/find_newest", kind=kind)), None)

    @property
    def holder(self) -> Any:
        """The row of `published_policy`."""
        return self._database.row("drafts/read_published")

    @property
    def start_holds(self) -> bool:
        """Whether the published policy is the one that the user started with."""
        draft_id = self.holder.draft_id
        return draft_id is not None and "given" in self.draft(draft_id).figures

    @property
    def published(self) -> Policy:
        """The published policy, whole in memory."""
        if self._published is None:
            self._store.flush()
            self._published = FixedPolicy.of(read_published(self._database, self._store.run))
        return self._published

    def _policy(self, turn: Turn) -> Policy:
        if turn.draft_id is None or turn.player == PUBLISHED:
            return self.published
        key = turn._replace(seed_episode=None)
        if key not in self._policies:
            policy = turn.playing(self.draft, self._store.policy)
            self._policies[key] = FixedPolicy.of(policy)
        return self._policies[key]

    def hand_over(self, turn: Turn) -> None:
        """Say who plays from the next step on."""
        if turn != self.turn or turn.player != EXPLORER:
            self.turn_tick, self.turn = self._store.tick, turn
            self._store.set_turn(turn)
            self.acting = self._policy(turn)

    def explore(self) -> None:
        """Hand over to the newest model."""
        if newest := self.newest("model"):
            self.hand_over(Turn(EXPLORER, newest.draft_id))

    def take_up(self, model_id: int, model: Draft) -> None:
        """Explore with a new model, and forget the older drafts until they are needed."""
        self._drafts, self._policies = {model_id: model}, {}
        self.explore()

    def publish(self, entrant: Turn, result: Result, reason: str, origin: str = "adopted") -> None:
        """Make a draft the published policy. `origin` is that of its new features."""
        assert entrant.draft_id is not None
        store, draft = self._store, self.draft(entrant.draft_id)
        record_contest(store, entrant.draft_id, entrant.sampled, result, True, reason)
        publish_features(store, draft, origin)
        drawing = draft.drawing(entrant.sampled)
        store.set_parameter("temperature", drawing["temperature"])
        store.set_parameter("epsilon", drawing["epsilon"] if entrant.sampled else GREEDY_EPSILON)
        self._published = None

    def entrant(self, player: str, draft_id: int, sampled: bool = False) -> Turn:
        """A model may play either way. A short policy samples if its default is a draw."""
        return Turn(player, draft_id, bool(self.draft(draft_id).figures.get("draws", sampled)))
