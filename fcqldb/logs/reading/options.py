"""What a user says about a log: how its file is written, and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from fcqldb.errors import Error


@dataclass(frozen=True)
class Dialect:
    """How to get a table out of a file or a database."""

    query: str | None = None
    """The SELECT to run on a SQLAlchemy URL."""
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    """Texts that mean a missing value, besides an empty cell."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise Error(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise Error(f"separator must be one character, such as ';', not {self.separator!r}.")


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


def listed(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple without repeats."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))
