"""What a run's steps say of its environment's action masks, for a caller who gives none."""

from collections import Counter

from fcqldb.errors import Error
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.actions import narrowed
from fcqldb.spaces.adapters import free_name
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.store.sql import query
from fcqldb.store.states import digest, read_states

_ENOUGH_STEPS = 30
"""A mask that differs one time in ten has shown that by then, with a chance of 96%."""
_MASKS_IN_LIST = 10_000
"""Keeps a rule list small. Observations beyond so many seldom come again."""
_STATES_AT_A_TIME = 20_000


class UnknownMaskError(Error):
    """No mask was given, and the run's steps do not settle the choice."""


class KnownMasks:
    """The masks that the environment gave with each observation. `follow` reads the new steps.

    The actions on offer in a live decision or a table's row are that decision's own, and say
    nothing of the next one. They are left out.
    """

    def __init__(self) -> None:
        self._run: Run | None = None
        self._start_after(0)

    def _start_after(self, tick: int) -> None:
        self._start = self._searched_to = self._read_to = tick
        self._has_any = self._varies = False
        self._seen: dict[str, str] = {}
        """Every mask as it is stored, and with a flag for each action."""
        self._mask_of: dict[int, str] = {}
        """By an observation's digest. It is empty for one that came with different masks."""
        self._steps: Counter[int] = Counter()
        self._always = self._ever = ""

    def follow(self, database: Database, run: Run) -> None:
        """Catch up with the file. `run` is a new object whenever that has changed."""
        if run is self._run:
            return
        with database.transaction():
            span = database.row("shipping/find_steps_of_environment")
            if span.start != self._start or span.last < self._searched_to:
                self._start_after(span.start)
            for bounds in database.rows("shipping/read_list_bounds"):
                self._always, self._ever = bounds
                self._mask_of = dict(database.rows("shipping/read_list_masks"))
            if not self._has_any:
                asked = {"after": self._searched_to, "last": span.last}
                self._has_any = bool(database.rows("shipping/find_masked_step", **asked))
            self._searched_to = span.last
            if self._has_any:
                self._read_up_to(span.last, database, run)
        self._run = run

    def _read_up_to(self, last: int, database: Database, run: Run) -> None:
        asked = {"after": self._read_to, "last": last}
        cursor = database.driver.execute(query("shipping/count_masks_by_state"), asked)
        self._read_to = last
        while rows := cursor.fetchmany(_STATES_AT_A_TIME):
            states = read_states(database, [row[0] for row in rows] if run.remembered else [])
            for state_id, key, stored, steps in rows:
                if run.remembered:
                    key = digest(states[state_id][: len(run.observed)])
                mask = self._seen.get(stored) or self._add(stored, len(run.actions))
                if self._mask_of.setdefault(key, mask) != mask:
                    self._mask_of[key], self._varies = "", True
                self._steps[key] += steps

    def _add(self, stored: str, actions: int) -> str:
        mask = self._seen[stored] = stored or "1" * actions
        self._always = narrowed(self._always, mask) or ""
        self._ever = "".join(map(max, self._ever or mask, mask))
        return mask

    @property
    def are_needed(self) -> bool:
        """Whether the environment has ever masked an action."""
        return "0" in self._always

    def of(self, policy: Policy, state: State, listed: Mask, is_greedy: bool, remedy: str) -> Mask:
        """A state's mask, or one that leads to the same choice. If that is unknown, it raises."""
        key = digest(state[: policy.observed])
        if self._is_known(key):
            return narrowed(self._mask_of[key], listed)
        widest = narrowed(self._ever, listed)
        if self._always == self._ever:
            return widest
        if is_greedy:
            best = policy.greedy(state, policy.allowed(state, widest))
            if self._always[best : best + 1] == "1":
                return widest
        raise UnknownMaskError(
            f"This run's environment masks actions, and {self._why_unknown(key)}, so its allowed "
            f"actions are unknown. {remedy}"
        )

    def write_to_list(self, database: Database) -> None:
        """Give a new rule list what is known."""
        known = sorted(filter(self._is_known, self._mask_of), key=lambda key: -self._steps[key])
        rows = [(None, key, self._mask_of[key]) for key in known[:_MASKS_IN_LIST]]
        database.insert("list_mask", rows)
        database.insert("list_role", [("mask_always", self._always), ("mask_ever", self._ever)])

    def _is_known(self, key: int) -> bool:
        is_trusted = not self._varies or self._steps[key] >= _ENOUGH_STEPS
        return is_trusted and bool(self._mask_of.get(key))

    def _why_unknown(self, key: int) -> str:
        if key not in self._mask_of:
            return "the run holds no mask for this observation"
        if not self._mask_of[key]:
            return "this observation came with different masks"
        return "this observation was seldom met, while others came with different masks"


def allowed_column(run: Run) -> str:
    """Where a table lists each row's allowed actions, unless a log or the user names a column."""
    return free_name("allowed", [attribute.name for attribute in run.attributes])


def has_had_masks(database: Database, listed: Mask) -> bool:
    """Whether a step or a decision of any kind ruled out an action that is still `listed`."""
    if database.rows("shipping/read_list_bounds"):
        return True
    return any(
        flag == "0" and (listed is None or listed[action] == "1")
        for row in database.rows("shipping/list_masks")
        for action, flag in enumerate(row.mask)
    )
