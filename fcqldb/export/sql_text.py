"""Names, literals and long expressions, written so that SQLite and DuckDB read them alike."""

from collections.abc import Sequence
from decimal import Decimal

from fcqldb.errors import Error

BREAK = "\0"
"""A line break of the layout, kept apart from those in users' text, which must not be indented."""

EXACT_INTEGERS = 2**53
_TERMS_PER_GROUP = 32
_LARGEST_SHIFT = 62


def identifier(name: str) -> str:
    """A quoted table or column name."""
    if not name:
        raise Error("SQL cannot name a table or a column by empty text.")
    return _quoted(name, '"')


def literal(value: str | int | float) -> str:
    """An expression for exactly this value."""
    if isinstance(value, str):
        return _quoted(value, "'")
    if value == int(value) and abs(value) < 2**63:
        return str(int(value))
    return _double(value)


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise Error(f"SQL text cannot hold the NUL character in {text!r}. Export as Python.")
    return quote + text.replace(quote, quote * 2) + quote


def _double(value: float) -> str:
    """Arithmetic that gives a double bit for bit.

    SQLite misreads the last bit of some decimal literals, and DuckDB takes them for DECIMAL. Both
    read integers exactly and round a division correctly.
    """
    decimal = Decimal(repr(value))
    places = -int(decimal.as_tuple().exponent)
    digits = int(decimal.scaleb(places))
    if 0 < places <= 18 and abs(digits) < EXACT_INTEGERS:
        return f"({digits} / 1e{places})"
    numerator, denominator = value.as_integer_ratio()
    if denominator == 1:
        shift = numerator.bit_length() - 53
        numerator, operator = numerator >> shift, "*"
    else:
        shift, operator = denominator.bit_length() - 1, "/"
    whole, rest = divmod(shift, _LARGEST_SHIFT)
    powers = [2**_LARGEST_SHIFT] * whole + [2**rest]
    steps = "".join(f" {operator} {power}" for power in powers)
    return f"(CAST({numerator} AS DOUBLE){steps} /* {value!r} */)"


def chain(terms: Sequence[str], operator: str, start: str | None = None) -> str:
    """Join terms in nested groups, since both engines limit an expression's depth to 1,000.

    Each group begins with `start`, if there is one.
    """
    while len(terms) > _TERMS_PER_GROUP:
        starts = range(0, len(terms), _TERMS_PER_GROUP)
        terms = [f"({chain(terms[i : i + _TERMS_PER_GROUP], operator, start)})" for i in starts]
    return operator.join(terms if start is None else [start, *terms])


def block(opening: str, lines: Sequence[str], closing: str) -> str:
    """Indented lines between an opening and a closing line."""
    inner = BREAK + "    "
    body = "".join(inner + line.replace(BREAK, inner) for line in lines)
    return opening + body + BREAK + closing
