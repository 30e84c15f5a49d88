"""Names, literals and expressions, written so that every engine reads them alike."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from fcqldb.errors import Error
from fcqldb.spaces.values import EXACT_INTEGERS

BREAK = "\0"
"""A line break of the layout, kept apart from those in users' text, which must not be indented."""

DOUBLE = "DOUBLE PRECISION"
DIGITS = "'0123456789'"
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


def decimal(value: float) -> str:
    """A number whose last bit may be misread. An exponent keeps DuckDB from a long DECIMAL."""
    text = repr(float(value))
    return text if len(text) < 9 or "e" in text else f"{text}e0"


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise Error(f"SQL text cannot hold the NUL character in {text!r}. Export as Python.")
    return quote + text.replace(quote, quote * 2) + quote


def _double(value: float) -> str:
    """Arithmetic that gives a double bit for bit.

    SQLite misreads the last bit of some decimal literals, and the others take them for DECIMAL.
    All read integers exactly and round a division correctly.
    """
    written = Decimal(repr(value))
    places = -int(written.as_tuple().exponent)
    digits = int(written.scaleb(places))
    if 0 < places <= 18 and abs(digits) < EXACT_INTEGERS:
        return f"(CAST({digits} AS {DOUBLE}) / 1e{places})"
    numerator, denominator = value.as_integer_ratio()
    if denominator == 1:
        shift = numerator.bit_length() - 53
        numerator, operator = numerator >> shift, "*"
    else:
        shift, operator = denominator.bit_length() - 1, "/"
    whole, rest = divmod(shift, _LARGEST_SHIFT)
    powers = [2**_LARGEST_SHIFT] * whole + [2**rest]
    steps = "".join(f" {operator} {power}" for power in powers)
    return f"(CAST({numerator} AS {DOUBLE}){steps} /* {value!r} */)"


def chain(terms: Sequence[str], operator: str, start: str | None = None) -> str:
    """Join terms in nested groups, since SQLite and DuckDB limit an expression's depth to 1,000.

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


def listed(lines: Sequence[str]) -> list[str]:
    """Lines with commas between them."""
    return [f"{line}," for line in lines[:-1]] + list(lines[-1:])


def flag(test: str) -> str:
    """'1' where a test holds, and else '0'."""
    return f"CASE WHEN {test} THEN '1' ELSE '0' END"


def once(columns: Sequence[str], source: Sequence[str]) -> list[str]:
    """A query of one row. Its LIMIT keeps the engines from working a column out at each use."""
    return [block("SELECT", listed(columns), BREAK.join([*source, "LIMIT 1"]))]


def over(query: Sequence[str], name: str) -> str:
    """A query as the source of another."""
    return block("FROM (", query, f") AS {name}")


def by_engine(sqlite: str, others: str) -> str:
    """One line for SQLite and one for the others. It must end its line of the statement.

    SQLite ends a comment at the first */, and the other engines nest comments. Each text is
    inside a comment for some engine, so neither may hold a user's name or value.
    """
    return f"/* /* */ {sqlite} -- */ {others}"


def is_numeral(text: str) -> str:
    """Whether text is a number such as -1.5e3. The engines share no pattern matching."""
    unsigned = f"ltrim({text}, '+-')"
    exponent = f"ltrim({unsigned}, '.0123456789')"
    digits = f"substr({unsigned}, 1, length({unsigned}) - length({exponent}))"
    marks = f"lower(rtrim({exponent}, {DIGITS}))"
    tests = [
        f"OR {digits} NOT IN ('', '.')",
        f"AND trim({digits}, {DIGITS}) IN ('', '.')",
        f"AND ({exponent} = '' OR {marks} IN ('e', 'e+', 'e-') AND {marks} <> lower({exponent}))",
    ]
    # Most numbers are as plain as 2.5 or -3, which is quicker to see.
    is_plain = f"trim({unsigned}, {DIGITS}) IN ('', '.') AND rtrim({text}, {DIGITS}) <> {text}"
    signs = f"length({text}) - length({unsigned}) < 2"
    return block(f"{signs} AND (", [is_plain, *tests], ")")


def is_plain_numeral(text: str) -> str:
    """Whether text is a number as Python writes one: -2, 2.0 or 0.5, but not 02, .5 or 2.50."""
    unsigned, short = f"ltrim({text}, '-')", without_zeros(text)
    tests = [
        f"trim({unsigned}, {DIGITS}) IN ('', '.')",
        f"substr({unsigned}, 1, 1) NOT IN ('', '.')",
        f"substr({unsigned}, 1, 2) NOT IN ({text_list(f'0{digit}' for digit in range(10))})",
        f"{text} IN ({short}, {short} || '.0')",
    ]
    return " AND ".join(tests)


def contains(text: str, part: str) -> str:
    """Whether text contains a part."""
    return f"replace({text}, {literal(part)}, '') <> {text}"


def without_zeros(text: str) -> str:
    """2.50 as 2.5, and 2.0 as 2."""
    return f"CASE WHEN {contains(text, '.')} THEN rtrim(rtrim({text}, '0'), '.') ELSE {text} END"


def without_endings(text: str, endings: Iterable[str]) -> str:
    """Text without each of some endings in turn."""
    text = f"{text} || '|'"
    for ending in endings:
        text = f"replace({text}, '{ending}|', '|')"
    return f"rtrim({text}, '|')"


def text_list(texts: Iterable[str]) -> str:
    """What goes in the parentheses after IN."""
    return ", ".join(map(literal, sorted(set(texts))))
