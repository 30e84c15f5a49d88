"""What a user says that the columns of a log mean."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fcqldb.errors import Error
from fcqldb.logs.reading.costs import checked_costs
from fcqldb.tables.options import column_name, column_names

_REPEATABLE = ("attributes", "ignore", "categories", "key", "adjust", "known_before")
AS_JSON = ("adjust", "known_before", "cost")
"""The roles that `log_role` has as JSON."""


@dataclass(frozen=True)
class Roles:
    """The columns that are not attributes, and the user's choice among the rest."""

    action: str | None = None
    reward: str | None = None
    propensity: str | None = None
    episode: str | None = None
    order: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    next_prefix: str | None = None
    ends: str | None = None
    """How an episode ends where no column says: 'terminated' or 'truncated'."""
    attributes: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    key: Sequence[str] = ()
    """The columns that together tell one row from another."""
    all_new: bool = False
    """Whether the user says that no row of this log is in an earlier one."""
    unit: str | None = None
    allowed: str | None = None
    adjust: Sequence[str] = ()
    known_before: Sequence[str] = ()
    cost: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Roles":
        """From the keywords of `fit`."""
        given = {
            name: column_names(name, value) if name in _REPEATABLE else column_name(name, value)
            for name, value in options.items()
            if value is not None and name != "cost"
        }
        key = [name for name in given.get("key", ()) if name != "new"]
        cost = {} if options.get("cost") is None else checked_costs(options["cost"])
        settled: dict[str, Any] = {**given, "key": key, "cost": cost}
        return cls(**settled, all_new="new" in given.get("key", ()))

    def __post_init__(self) -> None:
        if self.ends not in (None, "terminated", "truncated"):
            raise Error(f"ends must be 'terminated' or 'truncated', not {self.ends!r}.")
        if (self.ends or self.order) and not self.is_sequence:
            raise Error("ends and order describe sequences: name the episode column too.")
        uses = [*self.named.items(), *(("attribute", name) for name in self.attributes)]
        first_use: dict[str, str] = {}
        for role, name in [*uses, *(("ignored", name) for name in self.ignore)]:
            if first_use.setdefault(name, role) != role and first_use[name] != "order":
                raise Error(f"The column {name!r} cannot be both {first_use[name]} and {role}.")
        for role, names in (("adjusted for", self.adjust), ("the unit", [self.unit or ""])):
            for name in names:
                if first_use.get(name) in ("action", "reward", "propensity", "allowed"):
                    raise Error(f"The column {name!r} cannot be both {first_use[name]} and {role}.")

    @property
    def named(self) -> dict[str, str]:
        """The column of each role that has one."""
        roles: tuple[str, ...] = (
            "action",
            "reward",
            "propensity",
            "episode",
            "order",
            "terminated",
            "truncated",
        )
        roles += ("allowed",)
        return {role: str(getattr(self, role)) for role in roles if getattr(self, role) is not None}

    @property
    def given(self) -> dict[str, str]:
        """The named columns, and the other options that a later log inherits."""
        others = {"next_prefix": self.next_prefix, "ends": self.ends, "unit": self.unit}
        others |= {role: json.dumps(v) for role in AS_JSON if (v := getattr(self, role))}
        return self.named | {role: value for role, value in others.items() if value}

    @property
    def is_sequence(self) -> bool:
        """Whether a row's action leads to another row's state."""
        return bool(self.next_prefix or self.named.keys() & {"episode", "terminated", "truncated"})
