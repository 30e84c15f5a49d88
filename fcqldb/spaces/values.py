"""The one reader of a value. It needs only the standard library, as the Python export holds it.

`read_value(raw, rule)` turns text from a file, or a Python, NumPy or pandas scalar, into the value
that rules test, where None is a missing value. Otherwise it raises a ValueError whose text follows
the value in a message, such as "is not a number". The attribute's `ReadRule` decides, by its type:

    number   3, 2.5, "2.5" or Decimal("2.5"). Integers stay exact. True and "true" are 1.
    code     The same as a category, so 3.0 is 3. A float that may have lost digits is refused.
    boolean  1 or 0, from True, 1, 1.0, "true", "yes", "t", "y" and their opposites.
    date     ISO 8601 text, date, datetime or Timestamp, as "2024-01-31" or "2024-01-31 08:00:00".
             A time with a zone is turned to UTC.
    text     Text, so "1.1" and "1.10" differ. A number or a date stands for the logged text that
             spells it, as 1.0 does for "01", and is refused if two texts do. With labels for 0 and
             1 such as "no" and "yes", every way of writing a boolean is one of the two.
    mixed    Numbers and text. "2", "2.0" and "true" are numbers, but "02" and "2.50" are text.
    any      Numbers and text as an environment's attribute function gives them.

No number may be larger than `MAX_NUMBER`. As a category, a float32 is the decimal that it was made
from, so 0.10000000149011612 is 0.1. As an amount, it keeps its exact size.

Text comes as it was written, with its spaces. Decimal commas and thousands separators belong to a
table's dialect, so a table hands over such cells as plain numbers.

A first log gives each `Attribute` its `type`. A `mixed` one also needs its `spellings`, from
`odd_spellings`. Only attribute functions and files of format 1 have `spaces`. After every log,
`store.run.extend_read_rules` records the missing texts and the spellings that it brought.
"""

import math
import re
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any
from unicodedata import normalize

from fcqldb.limits import MAX_NUMBER

Value = str | int | float | None
"""An attribute's value as the user knows it. None is a missing value."""

State = tuple[Value, ...]

NOT_AVAILABLE = {
    *("NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NaT"),
    *("NULL", "null", "None", "\\N", "?", "-", "\u2013", "\u2014", "."),
}
"""What stands for a missing number, boolean or date. Among text it is a category."""

BOOLEANS = {"true": 1, "false": 0}
FLAGS = {**BOOLEANS, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0}
SPACES = " \t\r\n\u00a0\u3000"
EXACT_INTEGERS = 2**53
"""From this size on, a float cannot tell neighbouring integers apart."""

_STORED_INTEGERS = range(-(2**63), 2**63)
_FLOAT32_DIGITS = (6, 7)
_SIMPLE_NUMERATORS = 2**12
"""A fraction such as 3 / 2**20 is meant exactly. A rounded decimal has a larger numerator."""
_INTEGER = re.compile(r"([-+]?[0-9]{1,400})(\.0*)?")
_NUMERAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_PLAIN_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0|\.[0-9]*[1-9])?|-?[1-9][0-9]{18}")
_MOMENT = re.compile(
    r"(?:(?P<day>\d{4}-\d\d-\d\d)(?:[ T](?=\d)|\Z))?(?:(?P<clock>\d\d:\d\d(?::\d\d)?)"
    r"(?P<fraction>(?<=:\d\d:\d\d)\.\d+)?(?:Z|(?P<hours>[-+]\d\d)(?::?(?P<minutes>\d\d))?)?)?",
    re.ASCII,
)


@dataclass(frozen=True)
class ReadRule:
    """How one attribute's values are read."""

    type: str
    #: The label of each code that has one. Either may be given, and the label is the value.
    labels: tuple[tuple[int, str], ...] = ()
    #: The texts that were named as missing. The numbers and dates that they spell are missing too.
    missing: tuple[str, ...] = ()
    #: Whether text counts exactly as it is. Otherwise it is made `tidy`, and empty text is missing.
    spaces: bool = False
    #: The logged texts that could be taken for something else. See `odd_spellings`.
    spellings: tuple[str, ...] = ()

    @cached_property
    def label_of(self) -> dict[Value, Value]:
        """The label for each code, and for each label."""
        return {**dict(self.labels), **{label: label for _, label in self.labels}}

    @cached_property
    def words(self) -> dict[str, int]:
        """The words, in lower case, that stand for 1 and 0."""
        labels = [str(self.label_of.get(code)).lower() for code in (0, 1)]
        if self.type == "text" and [FLAGS.get(label) for label in labels] == [0, 1]:
            others = ("y", "n") if "t" in labels else ("t", "f")  # Beside N, F is another category.
            return {word: flag for word, flag in FLAGS.items() if word not in others}
        return FLAGS if self.type == "boolean" else BOOLEANS

    @cached_property
    def missing_texts(self) -> set[str]:
        """All texts that are a missing value. A float column writes -999 as -999.0."""
        whole = [text for text in self.missing if re.fullmatch(r"-?[0-9]+", text)]
        texts = {*self.missing, *(f"{text}.0" for text in whole)}
        if self.type in ("text", "mixed", "any"):
            return texts if self.spaces else {"", *texts}
        return {"", *texts, *NOT_AVAILABLE}

    @cached_property
    def spelled(self) -> dict[Value, set[Value]]:
        """For a number or a date, what the texts that spell it are read as."""
        found: dict[Value, set[Value]] = {}
        for text in (*self.missing, *(self.spellings if self.type == "text" else ())):
            if (meant := meaning(text)) is not None:
                found.setdefault(meant, set()).add(None if text in self.missing_texts else text)
        return found

    @cached_property
    def long_fractions(self) -> dict[float, float]:
        """The categories that a file stores with all of a float32's digits, by their decimals."""
        stored = (_numeral(text) for text in self.spellings if self.type != "text")
        return {before_float32(each): each for each in stored if isinstance(each, float)}


def read_value(raw: Any, rule: ReadRule) -> Value:
    """The attribute's value for one raw value."""
    value = scalar(raw)
    if value is None:
        return None
    if isinstance(value, str):
        return _read_text(value, rule)
    if not isinstance(value, (date, time)) and type(value).__name__ != "datetime64":
        return _read_number(value, rule)
    if rule.type not in ("date", "text", "mixed"):
        raise ValueError(f"is a {type(value).__name__}, not a number or text")
    return _read_date(str(value), rule)


def scalar(raw: Any) -> Any:
    """A plain Python number, text, date or None, which is what SQLite binds faithfully."""
    # NumPy's and pandas' types are told by name, so that neither library is needed.
    if getattr(raw, "ndim", None) == 0 and hasattr(raw, "dtype"):
        raw = raw[()] if raw.dtype.kind in "mM" else raw.item()
    kind = type(raw).__name__
    if isinstance(raw, str):
        return str.__str__(raw)
    if isinstance(raw, int):
        return int(raw)
    if isinstance(raw, Decimal) and raw.is_finite() and raw.adjusted() < 400 and raw == int(raw):
        return int(raw)
    if isinstance(raw, (float, Real, Decimal)) and kind != "timedelta64":
        return None if math.isnan(raw) else float(raw)
    if raw is None or kind in ("NAType", "NaTType") or (kind == "datetime64" and raw != raw):
        return None
    if isinstance(raw, (date, time)) or kind == "datetime64":
        return raw
    if kind in ("Interval", "Period", "UUID"):
        return str(raw)
    raise ValueError(f"is a {kind}, where one number or text is needed")


def _read_text(text: str, rule: ReadRule) -> Value:
    if text not in rule.label_of and not (rule.spaces and rule.type in ("text", "mixed", "any")):
        text = tidy(text)
    if text in rule.label_of:
        return text
    if text in rule.missing_texts:
        return None
    if rule.type == "date":
        return _read_date(text, rule)
    if rule.type in ("text", "mixed", "any"):
        number = rule.words.get(text.lower(), _plain_number(text))
        is_code = number is not None and number in rule.label_of
        if not is_code and (number is None or rule.type != "mixed" or text in rule.spellings):
            return text
    else:
        number = rule.words.get(text.lower(), _numeral(text))
    if number is None:
        raise ValueError(
            "is neither true nor false" if rule.type == "boolean" else "is not a number"
        )
    if rule.type == "number" and isinstance(number, int) and number not in _STORED_INTEGERS:
        number = float(text)
    return _read_number(number, rule)


def _read_number(number: int | float, rule: ReadRule) -> Value:
    if abs(number) == math.inf:
        raise ValueError("is not a finite number")
    if abs(number) > MAX_NUMBER and number not in rule.spelled:
        raise ValueError(f"is beyond the limit of ±{MAX_NUMBER:g}")
    if rule.type != "number" and isinstance(number, float):
        if abs(number) >= EXACT_INTEGERS and rule.type != "any":
            raise ValueError("is a float that may have lost digits: give an integer or text")
        if number.is_integer() and int(number) in _STORED_INTEGERS:
            number = int(number)
        else:
            decimal = before_float32(number)
            number = rule.long_fractions.get(decimal, decimal)
    if number in rule.label_of:
        return rule.label_of[number]
    if rule.type == "text" or number in rule.spelled:
        return _spelling(number, rule)
    if rule.type == "date":
        raise ValueError("is not a date, such as 2024-01-31")
    if rule.type == "boolean" and number not in (0, 1):
        raise ValueError("is neither true nor false")
    if isinstance(number, int) and number not in _STORED_INTEGERS:
        raise ValueError("is an integer that does not fit in 64 bits")
    return number


def as_float32(number: float) -> float:
    """The nearest number of single precision. The number must be in its range."""
    return float(struct.unpack("f", struct.pack("f", number))[0])


def before_float32(number: float) -> float:
    """The short decimal that became this fraction in single precision, or else the number itself.

    The value tells, and not its type, because `tolist` and JSON turn a float32 into a plain float.
    """
    if number.is_integer() or abs(number.as_integer_ratio()[0]) < _SIMPLE_NUMERATORS:
        return number
    decimals = (float(f"{number:.{digits}g}") for digits in _FLOAT32_DIGITS)
    return next((decimal for decimal in decimals if as_float32(decimal) == number), number)


def _read_date(text: str, rule: ReadRule) -> Value:
    if (moment := _moment(text)) is None:
        raise ValueError("is not a date, such as 2024-01-31")
    return _spelling(moment, rule)


def _spelling(meant: str | int | float, rule: ReadRule) -> Value:
    first, *others = rule.spelled.get(meant, {str(meant)})
    if others:
        texts = sorted("missing" if text is None else repr(text) for text in (first, *others))
        raise ValueError(f"could be {' or '.join(texts)}: give it as text")
    return first


def tidy(text: str) -> str:
    """Text without its outer spaces, in the one form that all text which looks like it has."""
    text = text.strip(SPACES)
    return text if text.isascii() else normalize("NFC", text).replace("\u00a0", " ")


def meaning(text: str) -> Value:
    """The number or the date that a library would make of a text, if there is one."""
    text = tidy(text)
    number = BOOLEANS.get(text.lower(), _numeral(text))
    if isinstance(number, float) and number.is_integer():
        return int(number)
    if isinstance(number, float) and math.isfinite(number):
        return before_float32(number)
    return _moment(text) if number is None else number


def odd_spellings(texts: Iterable[str], type_: str, missing: Iterable[str] = ()) -> list[str]:
    """Of an attribute's texts, those that its read rule must list to read them rightly.

    In `text` these are "01" or "1.10", with any other spelling of the same number or date, such as
    "1.1". In `mixed` they are the texts that would otherwise be read as numbers.
    """
    if type_ == "mixed":
        return sorted(text for text in set(texts) if _plain_number(text) is not None)
    meanings = {text: meaning(text) for text in texts}
    odd = {meant for text, meant in meanings.items() if text != str(meant)}
    odd = odd.union(map(meaning, missing)) - {None}
    return sorted(text for text, meant in meanings.items() if meant in odd)


def _numeral(text: str) -> int | float | None:
    if whole := _INTEGER.fullmatch(text):
        return int(whole[1])
    return float(text) if _NUMERAL.fullmatch(text) else None


def _plain_number(text: str) -> int | float | None:
    """The number of a text that is written as Python would write it."""
    number = _numeral(text) if _PLAIN_NUMERAL.fullmatch(text) else BOOLEANS.get(text.lower())
    return None if isinstance(number, int) and number not in _STORED_INTEGERS else number


def _moment(text: str) -> str | None:
    """The one spelling of an ISO 8601 date, time of day or both."""
    if not text or not (parts := _MOMENT.fullmatch(text)):
        return None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(f"{parts['day'] or '2000-01-01'} {parts['clock'] or '00'}")
        if hours := parts["hours"]:
            moment -= timedelta(hours=int(hours), minutes=int(hours[0] + (parts["minutes"] or "0")))
        spelled = str(moment) + (parts["fraction"] or "").rstrip("0").rstrip(".")
        return spelled.removesuffix(" 00:00:00") if parts["day"] else spelled[11:]
    return None


def decoded(code: Any, decoder: str) -> Any:
    """The part of an environment's integer that a decoder such as '// 20 % 5' picks."""
    steps = re.fullmatch(r"(?:// ([1-9]\d*))? ?(?:% ([1-9]\d*))?", decoder)
    if steps is None:
        raise ValueError(f"has the unknown decoder {decoder!r}")
    if (code := scalar(code)) is None:
        return None
    if not isinstance(code, (int, float)) or code % 1:
        raise ValueError("is not the integer that it is decoded from")
    code = int(code) // int(steps[1] or 1)
    return code % int(steps[2]) if steps[2] else code
