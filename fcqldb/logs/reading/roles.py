"""What a user says that the columns of a log mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from fcqldb.errors import Error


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

    @property
    def named(self) -> dict[str, str]:
        """The column of each role that has one."""
        roles = ("action", "reward", "propensity", "episode", "order", "terminated", "truncated")
        return {role: str(getattr(self, role)) for role in roles if getattr(self, role) is not None}

    @property
    def given(self) -> dict[str, str]:
        """The named columns, and the other options that link rows into episodes."""
        others = {"next_prefix": self.next_prefix, "ends": self.ends}
        return self.named | {role: value for role, value in others.items() if value}

    @property
    def is_sequence(self) -> bool:
        """Whether a row's action leads to another row's state."""
        return bool(self.next_prefix or self.named.keys() & {"episode", "terminated", "truncated"})
