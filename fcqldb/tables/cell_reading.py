"""What a cell's text stands for, for those who must agree with `predict` without a table."""

from dataclasses import dataclass

from fcqldb.store.database import Database
from fcqldb.tables.numerals import NOT_AVAILABLE
from fcqldb.tables.table import missing_spellings
from fcqldb.tables.values import BOOLEANS, FLAGS


def missing_texts(database: Database) -> list[str]:
    """The texts that the logs named as missing values."""
    return [text for (text,) in database.rows("logs/read_all_missing_texts")]


@dataclass(frozen=True)
class CellReading:
    """The types of the first log's columns, and the texts that were named as missing."""

    types: dict[str, str]
    missing: list[str]
    verbatim: set[str]
    """The attributes whose categories may be empty text, or have outer spaces."""

    @classmethod
    def of(cls, database: Database) -> "CellReading":
        """How a knowledge base reads cells. Without a log, its rules and states show the types."""
        types = database.rows("logs/read_types") or database.rows("logs/infer_types")
        verbatim = {name for (name,) in database.rows("logs/find_verbatim_attributes")}
        return cls(dict(types), missing_texts(database), verbatim)

    def missing_in(self, name: str) -> set[str]:
        """The texts that are a missing value in an attribute's column."""
        is_numeric = self.types.get(name) in ("number", "code", "boolean")
        return {"", *missing_spellings(self.missing), *(NOT_AVAILABLE if is_numeric else ())}

    def flags_in(self, name: str) -> dict[str, int]:
        """The words, in lower case, that are 1 or 0 in an attribute's column."""
        return {"boolean": FLAGS, "code": BOOLEANS}.get(self.types.get(name, ""), {})
