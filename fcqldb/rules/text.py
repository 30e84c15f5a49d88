"""Rules as text: `up_1 = obstacle AND queue_a - queue_b > 2`.

Quoting follows SQL: "double quotes" for an unusual name and 'single quotes' for unusual text.
After `=`, a bare word is a value wherever it can be one, so there an attribute may need its quotes.
"""

import math
import re
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_CONDITIONS, MAX_RULE_LENGTH
from fcqldb.rules.conditions import RATIO, THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.rules.sums import Summand, compared, divided, multiplied
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import EXACT_INTEGERS, Value, read_value

ALWAYS = "TRUE"
_KEYWORDS = {"AND", "OR", "IN", "IS", "NOT", "MISSING", ALWAYS}
_OPERATORS = ("=", "!=", "<=", ">", "<", ">=", "IN", "IS")
_ARITHMETIC = ("+", "-", "*", "/")
_WORD = re.compile(r"[^\W\d][\w.\-]*")
_UNSIGNED = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_NUMBER = re.compile(f"[-+]?{_UNSIGNED}")
_TOKEN = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|<=|>=|!=|[^\s'"<>=!(),]+|\S""")

Named = Mapping[str, Sequence[Summand]]
"""Sums that have been given names."""


def rule_text(rule: Rule, attributes: Sequence[Attribute]) -> str:
    """Write a rule so that `parse_rule` reads it back."""
    return " AND ".join(_condition_text(condition, attributes) for condition in rule) or ALWAYS


def attribute_text(attribute: int | Derived, attributes: Sequence[Attribute]) -> str:
    """An attribute as a rule has it: `angle`, `angle + 0.3 * spin` or `head = body`."""
    if not isinstance(attribute, Derived):
        return _quoted(attributes[attribute].name, '"')
    if not attribute.weight:
        return _pair_text(attribute, "=", attributes)
    first, second = (attribute_text(index, attributes) for index in attribute[:2])
    if attribute.weight == RATIO:
        return f"{first} / {second}"
    factor = "" if abs(attribute.weight) == 1 else f"{_value_text(abs(attribute.weight))} * "
    return f"{first} {'+' if attribute.weight > 0 else '-'} {factor}{second}"


def _condition_text(condition: Condition, attributes: Sequence[Attribute]) -> str:
    attribute, op, value = condition
    if isinstance(attribute, Derived):
        if not attribute.weight:
            return _pair_text(attribute, "=" if condition.holds(1) else "!=", attributes)
        if op in THRESHOLDS and attribute.weight == -1 and value == 0:
            return _pair_text(attribute, op, attributes)
    if op in THRESHOLDS and not (isinstance(attribute, Derived) and attribute.weight == -1):
        # `< 0` is kept as `<= -5e-324`, which is the double before 0.
        above = math.nextafter(value, math.inf) + 0.0
        if abs(above) < EXACT_INTEGERS and len(repr(above)) < len(repr(float(value))) - 3:
            op, value = "<" if op == "<=" else ">=", above
    name = attribute_text(attribute, attributes)
    if op == "in":
        return f"{name} IN ({', '.join(map(_value_text, condition.members))})"
    if value is None:
        return f"{name} IS MISSING" if op == "=" else f"{name} IS NOT MISSING"
    return f"{name} {op} {_value_text(value)}"


def _pair_text(pair: Derived, op: str, attributes: Sequence[Attribute]) -> str:
    first, second = (attribute_text(index, attributes) for index in pair[:2])
    if second[0] != '"' and _is_value(second, attributes[pair.first]):
        second = f'"{second}"'
    return f"{first} {op} {second}"


def _value_text(value: Value) -> str:
    if value is None:
        return "MISSING"
    return _quoted(value, "'") if isinstance(value, str) else str(value).removesuffix(".0")


def _quoted(text: str, quote: str) -> str:
    if _WORD.fullmatch(text) and text.upper() not in _KEYWORDS:
        return text
    return quote + text.replace(quote, quote * 2) + quote


def parse_sum(text: str, attributes: Sequence[Attribute], named: Named) -> list[Summand]:
    """Read a sum of numbers, attributes, ratios and `named` sums, each perhaps times a number."""
    return _Parser(text, attributes, named).terms(_TOKEN.findall(text))


def parse_rule(text: str, attributes: Sequence[Attribute], named: Named | None = None) -> Rule:
    """Read conditions joined by AND."""
    if not isinstance(text, str):
        raise Error(f"A rule is text, such as 'up_1 = food', not {text!r:.80}.")
    if len(text) > MAX_RULE_LENGTH:
        raise Error(f"A rule may be at most {MAX_RULE_LENGTH:,} characters long.")
    if text.strip().upper() == ALWAYS:
        return ()
    try:
        return _Parser(text, attributes, named or {}).rule()
    except Error as error:
        raise Error(f"Cannot read the rule {text[:200]!r}: {error}") from None


class _Parser:
    def __init__(self, text: str, attributes: Sequence[Attribute], named: Named) -> None:
        self._tokens = deque(_TOKEN.findall(text))
        self._attributes, self._named = attributes, named
        self._index = {attribute.name: index for index, attribute in enumerate(attributes)}

    def rule(self) -> Rule:
        conditions = [self._condition()]
        while self._tokens:
            self._expect("AND")
            conditions.append(self._condition())
            if len(conditions) > MAX_CONDITIONS:
                raise Error(f"it has more than the limit of {MAX_CONDITIONS:,} conditions.")
        return conjunction(conditions)

    def _condition(self) -> Condition:
        left = self._side("an attribute")
        if left == ["("]:
            raise Error("conditions do not nest; join them with AND, without parentheses.")
        index = self._index.get(_unquoted(left[0])) if len(left) == 1 else None
        terms = self.terms(left) if index is None else [Summand(1.0, index)]
        op = self._expect(*_OPERATORS)
        if op == "IS":
            op = "=" if self._expect("MISSING", "NOT") == "MISSING" else "!="
            if op == "!=":
                self._expect("MISSING")
            if index is None:
                return compared(terms, op, None, self._attributes)
            return Condition(index, op, None)
        if op == "IN":
            if index is None:
                raise Error("IN needs a single attribute before it.")
            self._expect("(")
            members = {_value(self._take("a value"), self._attributes[index])}
            while self._expect(",", ")") == ",":
                members.add(_value(self._take("a value"), self._attributes[index]))
            return Condition(index, "in", tuple(members))
        right = self._side("a value")
        if index is None or len(right) > 1 or self._names_another(right[0], index):
            return compared(terms, op, self.terms(right), self._attributes)
        value = _value(right[0], self._attributes[index])
        if op not in ("=", "!=") and (self._attributes[index].kind != "number" or value is None):
            raise Error(f"{op} needs a numeric attribute and a number; use =, != or IN.")
        if op in ("<", ">="):
            return compared(terms, op, self.terms(right), self._attributes)
        return Condition(index, op, value)

    def _side(self, expected: str) -> list[str]:
        """The next token, and those that arithmetic joins to it."""
        side, rest = [self._take(expected)], self._tokens
        while rest and rest[0].upper() not in ("AND", *_OPERATORS):
            if not (side[-1].endswith(_ARITHMETIC) or rest[0].startswith(_ARITHMETIC)):
                break
            side.append(rest.popleft())
        return side

    def _names_another(self, token: str, index: int) -> bool:
        """Whether what an attribute is compared with holds another attribute, and is no value."""
        if token[0] in "'\"":
            return token[0] == '"' and self._index.get(_unquoted(token), index) != index
        if _is_value(token, self._attributes[index]):
            return False
        return any(piece in self._index or piece in self._named for piece in self._pieces(token))

    def terms(self, side: list[str]) -> list[Summand]:
        """Read a sum of products."""
        pieces = deque(piece for token in side for piece in self._pieces(token))
        text, terms = " ".join(side)[:60], list[Summand]()
        while True:
            product = self._factor(pieces, text)
            while pieces and pieces[0] in ("*", "/"):
                combine = multiplied if pieces.popleft() == "*" else divided
                product = combine(product, self._factor(pieces, text))
            terms += product
            if not pieces:
                return terms
            if pieces[0] not in ("+", "-"):
                raise Error(f"did not expect {pieces[0][:60]!r} in {text!r}.")

    def _factor(self, pieces: deque[str], text: str) -> Sequence[Summand]:
        """Read a number, an attribute or a named sum, with the signs before it."""
        sign = 1.0
        while pieces and pieces[0] in ("+", "-"):
            if pieces.popleft() == "-":
                sign = -sign
        if not pieces:
            raise Error(f"expected a number or an attribute after {text!r}.")
        piece = pieces.popleft()
        if piece in (*_ARITHMETIC, "(", ")"):
            raise Error(f"did not expect {piece!r} in {text!r}.")
        if _NUMBER.fullmatch(piece):
            return [Summand(sign * _number(piece), None)]
        if (name := _unquoted(piece)) in self._named:
            return multiplied([Summand(sign, None)], self._named[name])
        if name not in self._index:
            raise unknown("attribute", name, [*self._index, *self._named])
        return [Summand(sign, self._index[name])]

    def _pieces(self, token: str) -> list[str]:
        """Split `a+0.3*b` at its signs, except those inside an attribute's name or a number."""
        pieces: list[str] = [token] if token[0] in "'\"" else self._piece.findall(token)
        known = [each for each in pieces if each not in _ARITHMETIC]
        is_sum = not known or any(
            each in self._index or each in self._named or _NUMBER.fullmatch(each) for each in known
        )
        return pieces if is_sum else [token]

    @cached_property
    def _piece(self) -> re.Pattern[str]:
        signed = [name for name in self._index if re.match(r"[^\W\d].*[-+*/]", name)]
        whole = "|".join([*map(re.escape, sorted(signed, key=len, reverse=True)), _UNSIGNED])
        return re.compile(f"(?:{whole})(?![^-+*/])|[-+*/]|[^-+*/]+")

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


def _value(token: str, attribute: Attribute) -> Value:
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
    if attribute.labels:
        if value not in attribute.rule.label_of:
            value = attribute.rule.words.get(str(value).lower(), value)
        if value not in attribute.rule.label_of:
            raise unknown(f"value of {attribute.name}", value, dict(attribute.labels).values())
        return attribute.rule.label_of[value]
    if attribute.kind == "number" and isinstance(value, str):
        raise Error(f"{attribute.name} is numeric, and {value!r} is not a number or an attribute.")
    return value


def _is_value(token: str, attribute: Attribute) -> bool:
    with suppress(Error):
        _value(token, attribute)
        return True
    return False


def _number(token: str) -> int | float:
    number = float(token)
    if not math.isfinite(number):
        raise Error(f"{token[:40]} is too large.")
    is_integer = len(token) <= len(str(-(2**63))) and token.lstrip("+-").isdigit()
    return int(token) if is_integer and -(2**63) <= int(token) < 2**63 else number


def _unquoted(token: str) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"" else token
