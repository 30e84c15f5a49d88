"""What the loop asks of a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, Field

from fcqldb.rules.policy import Feature, Mask, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State
from fcqldb.store.writer import Store


class Settings(BaseModel):
    """The settings that every learner has."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    FIXED: ClassVar[dict[str, str]] = {}
    """The settings that cannot change once a run has begun, each with the reason."""

    max_steps: int | None = Field(None, ge=1)
    """Truncate episodes after this many steps. If unset: the environment's limit, else 10,000."""


@dataclass(slots=True)
class Step:
    """One transition, as a learner sees it. The store has logged it and knows its tick."""

    state: State
    action: int
    reward: float
    next_state: State
    terminated: bool
    allowed: Mask
    next_allowed: Mask
    case: int
    """Which case of the policy chose the action."""
    draw: float
    """A uniform draw for the learner's own use, fixed by the seed, the episode and the step."""


class Memory(Protocol):
    """Makes a state by adding remembered attributes to what is observed.

    It keeps nothing itself: all that it remembers is in the state, so `predict` can carry it.
    """

    needs_reward: bool

    def start(self, observed: State, draw: float) -> State:
        """The first state of an episode."""

    def advance(
        self, state: State, action: int, reward: float, observed: State, draw: float
    ) -> State:
        """The state that follows a step."""


class Learner:
    """Changes the store in answer to steps. The loop does the acting.

    A learner is a deterministic function of the step log, and rebuilds from the tables whatever
    it keeps in memory. Exact resume and `verify` both rest on that.
    """

    Settings: ClassVar[type[Settings]]
    version: ClassVar[int] = 1
    """Raise it when the same log would teach something else, also through a change in how `fit`
    takes a log in. `verify` replays only the stretches that this version wrote."""
    combine: ClassVar[str] = "max"
    table_tier: ClassVar[int] = 2
    reads_continuous: ClassVar[bool] = False
    is_in_round = False
    """Whether it is at long work, which a stop need not wait for."""

    def __init__(self, settings: Any, store: Store) -> None:
        self.settings = settings
        self.store = store
        self.policy = store.policy

    @classmethod
    def remembered(cls, settings: Any, observed: Sequence[Attribute]) -> list[Attribute]:
        """The attributes that the learner's memory adds to each state."""
        return []

    @classmethod
    def memory(cls, settings: Any, policy: Policy) -> Memory | None:
        """What fills the remembered attributes, if there are any."""
        return None

    def acting(self) -> Policy:
        """The policy that takes the next step."""
        return self.policy

    def published(self) -> Policy:
        """The policy that users get."""
        return self.policy

    def seed_episode(self, episode: int) -> int:
        """The episode whose environment seed the open or the next one gets."""
        return episode

    def begin(self) -> None:
        """Write the knowledge that a new run starts with."""

    def resume(self, steps: Sequence[Step]) -> None:
        """Recall the steps of the open episode, which have already been learned from."""

    def rebuild(self) -> None:
        """Fill the learner's working tables, which are empty, from the history."""

    def learn(self, step: Step) -> None:
        """Learn from one step."""
        raise NotImplementedError

    def finish_episode(self) -> None:
        """Act on the end of an episode, after `learn` has seen its last step."""

    def first_needed_tick(self) -> int:
        """The oldest logged step that this learner may still read, also after a resume."""
        return self.store.tick + 1

    def added(self, feature: Feature) -> None:
        """Give starting values to a feature that the user has added."""
        for action in range(len(feature.values)):
            self.store.set_f(feature, action, 0.0)

    def steered(self) -> None:
        """Take account of a user's change to the features or the prohibitions."""

    def change(self, settings: Any, names: set[str]) -> None:
        """Go on with other settings, or raise an `Error` if the change would have no effect.

        `names` are those that differ. They are `env` and `env_kwargs` for a changed environment.
        """
        self.settings = settings
