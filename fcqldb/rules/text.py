"""Rules as text: `up_1 = obstacle AND up_2 = enemy`.

Quoting follows SQL: "double quotes" for an unusual name and 'single quotes' for unusual text.
"""

import math
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_CONDITIONS, MAX_RULE_LENGTH
from fcqldb.rules.conditions import THRESHOLDS, Condition, Rule, conjunction
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import Value, read_value

ALWAYS = "TRUE"
_KEYWORDS = {"AND", "OR", "IN", "IS", "NOT", "MISSING", ALWAYS}
_WORD = re.compile(r"[^\W\d][\w.\-]*")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TOKEN = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|<=|>=|!=|[^\s'"<>=!(),]+|\S""")


def rule_text(rule: Rule, attributes: Sequence[Attribute]) -> str:
    """Write a rule so that `parse_rule` reads it back."""
    terms = (_condition_text(c, _quoted(attributes[c.attribute].name, '"')) for c in rule)
    return " AND ".join(terms) or ALWAYS


def _condition_text(condition: Condition, name: str) -> str:
    if condition.op == "in":
        return f"{name} IN ({', '.join(map(_value_text, condition.members))})"
    if condition.value is None:
        return f"{name} IS MISSING" if condition.op == "=" else f"{name} IS NOT MISSING"
    return f"{name} {condition.op} {_value_text(condition.value)}"


def _value_text(value: Value) -> str:
    if value is None:
        return "MISSING"
    return _quoted(value, "'") if isinstance(value, str) else str(value).removesuffix(".0")


def _quoted(text: str, quote: str) -> str:
    if _WORD.fullmatch(text) and text.upper() not in _KEYWORDS:
        return text
    return quote + text.replace(quote, quote * 2) + quote


def parse_rule(text: str, attributes: Sequence[Attribute]) -> Rule:
    """Read conditions joined by AND."""
    if not isinstance(text, str):
        raise Error(f"A rule is text, such as 'up_1 = food', not {text!r:.80}.")
    if len(text) > MAX_RULE_LENGTH:
        raise Error(f"A rule may be at most {MAX_RULE_LENGTH:,} characters long.")
    if text.strip().upper() == ALWAYS:
        return ()
    try:
        return _Parser(text, attributes).rule()
    except Error as error:
        raise Error(f"Cannot read the rule {text[:200]!r}: {error}") from None


class _Parser:
    def __init__(self, text: str, attributes: Sequence[Attribute]) -> None:
        self._tokens = deque(_TOKEN.findall(text))
        self._attributes = attributes
        self._index = {attribute.name: index for index, attribute in enumerate(attributes)}
        self._labels: dict[str, dict[Value, str]] = {}

    def rule(self) -> Rule:
        conditions = [self._condition()]
        while self._tokens:
            self._expect("AND")
            conditions.append(self._condition())
            if len(conditions) > MAX_CONDITIONS:
                raise Error(f"it has more than the limit of {MAX_CONDITIONS:,} conditions.")
        return conjunction(conditions)

    def _condition(self) -> Condition:
        token = self._take("an attribute")
        if token == "(":
            raise Error("conditions do not nest; join them with AND, without parentheses.")
        name = _unquoted(token)
        if name not in self._index:
            raise unknown("attribute", name, self._index)
        index = self._index[name]
        attribute = self._attributes[index]
        op = self._expect("=", "!=", "<=", ">", "IN", "IS")
        if op == "IS":
            if self._expect("MISSING", "NOT") == "MISSING":
                return Condition(index, "=", None)
            self._expect("MISSING")
            return Condition(index, "!=", None)
        if op == "IN":
            self._expect("(")
            members = {self._value(attribute)}
            while self._expect(",", ")") == ",":
                members.add(self._value(attribute))
            return Condition(index, "in", tuple(members))
        value = self._value(attribute)
        if op in THRESHOLDS and (attribute.kind != "number" or value is None):
            raise Error(f"{op} needs a numeric attribute and a number; use =, != or IN.")
        return Condition(index, op, value)

    def _value(self, attribute: Attribute) -> Value:
        token = self._take("a value")
        if token in set("'\"<>=!(),"):
            raise Error(f"expected a value, found {token!r}.")
        if token.upper() == "MISSING":
            return None
        if attribute.rule.type in ("code", "boolean", "date", "text") and not attribute.labels:
            # A text that a later log named as missing may still stand in an older rule.
            try:
                return read_value(_unquoted(token), replace(attribute.rule, missing=()))
            except ValueError as error:
                raise Error(f"{token[:60]}, as a value of {attribute.name}, {error}.") from None
        value = _number(token) if _NUMBER.fullmatch(token) else _unquoted(token)
        if attribute.name not in self._labels:
            self._labels[attribute.name] = dict(attribute.labels)
        labels = self._labels[attribute.name]
        if value in labels:
            return labels[value]
        if labels and value not in labels.values():
            raise unknown(f"value of {attribute.name}", value, labels.values())
        if attribute.kind == "number" and isinstance(value, str):
            raise Error(f"{attribute.name} is numeric, and {value!r} is not a number.")
        return value

    def _take(self, expected: str) -> str:
        if not self._tokens:
            raise Error(f"expected {expected} at the end.")
        return str(self._tokens.popleft())

    def _expect(self, *words: str) -> str:
        expected = " or ".join(words)
        token = self._take(expected)
        if token.upper() not in words:
            raise Error(f"expected {expected}, found {token!r}.")
        return token.upper()


def _number(token: str) -> Value:
    number = float(token)
    if not math.isfinite(number):
        raise Error(f"{token[:40]} is too large.")
    is_integer = len(token) <= len(str(-(2**63))) and token.lstrip("+-").isdigit()
    return int(token) if is_integer and -(2**63) <= int(token) < 2**63 else number


def _unquoted(token: str) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"" else token
