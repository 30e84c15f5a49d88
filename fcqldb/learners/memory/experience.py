"""A stretch of the step log, in terms of sights, so that any automaton can be run over it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fcqldb.errors import Error
from fcqldb.learners.memory.automaton import START, Automaton, Entrance, Recall
from fcqldb.rules.policy import Mask
from fcqldb.spaces.values import State
from fcqldb.store.states import read_states
from fcqldb.store.writer import TERMINATED, Store

_LONGEST_STAY = 1000
"""How many steps ahead a change of the observation is waited for."""


class Move(NamedTuple):
    """One logged step."""

    first: bool
    sight: str
    action: int
    reward: float
    next_sight: str | None
    """None if the step terminated its episode."""
    next_allowed: Mask


class Question(NamedTuple):
    """What follows an action, after this sight and these further actions and sights?"""

    sight: str
    since: tuple[int | str | None, ...]
    action: int
    changes_only: bool
    """Whether the steps that left the observation as it was are passed over."""


Answer = tuple[float, str | None]
"""A reward and the next sight."""


class Experience:
    """The steps from a tick until now."""

    def __init__(self, store: Store, recall: Recall, first_tick: int, window: int) -> None:
        store.flush()
        rows = store.database.rows("memory/read_moves", first=first_tick, slack=window // 2)
        states = read_states(store.database, {row[1] for row in rows} | {row[4] for row in rows})
        sights = {state_id: recall.sight(state[:-2]) for state_id, state in states.items()}
        self.observations: dict[str, State] = {
            sights[state_id]: state[:-2] for state_id, state in states.items()
        }
        self.moves: list[Move] = []
        last_episode = None
        for episode, state_id, action, reward, next_id, ending, mask in rows:
            next_sight = None if ending == TERMINATED else sights[next_id]
            if store.policy.prohibitions and next_sight:
                # A prohibition may have come since, and left that state without an action.
                with suppress(Error):
                    mask = store.policy.allowed(states[next_id], mask)
            first, last_episode = episode != last_episode, episode
            mask = mask if next_sight else None
            self.moves.append(Move(first, sights[state_id], action, reward, next_sight, mask))

    def follow(self, automaton: Automaton) -> tuple[list[Entrance], list[str]]:
        """For each move, the entrance by which its sight was reached, and the place that makes."""
        known: dict[tuple[str, int, str], tuple[Entrance, str]] = {}
        entrances, places = [], []
        place, last_action = START, -1
        for first, sight, action, _, _, _ in self.moves:
            key = (START, -1, sight) if first else (place, last_action, sight)
            if key not in known:
                known[key] = Entrance(*key), automaton.enter(Entrance(*key))
            entrance, place = known[key]
            entrances.append(entrance)
            places.append(place)
            last_action = action
        return entrances, places

    def future(self, visit: int, lookahead: int) -> Iterator[tuple[Question, Answer, int]]:
        """What the moves from one visit onward asked and were answered, with each one's index.

        The next few moves count. Where the first left the observation as it was, as in a corridor,
        so do the next few that changed it, however far off they are.
        """
        moves = self.moves
        sight = moves[visit].sight
        for changes_only in (False, True)[: 1 + (moves[visit].next_sight == sight)]:
            since: tuple[int | str | None, ...] = ()
            for index in range(visit, min(visit + _LONGEST_STAY, len(moves))):
                first, seen, action, reward, next_sight, _ = moves[index]
                if (first and index > visit) or len(since) == 2 * lookahead:
                    break
                if not changes_only or next_sight != seen:
                    yield Question(sight, since, action, changes_only), (reward, next_sight), index
                    since += (action, next_sight)
