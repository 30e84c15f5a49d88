"""Follows a policy's text by docs/rules.md alone. It uses no code of fcqldb."""

import json
import math
import operator
import re
from types import SimpleNamespace

QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
TOKEN = re.compile(rf"{QUOTED}|\[[-0-9, ]+\]|#.*|[,:()]|[^\s,:()]+")
COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def unquoted(token):
    return token[1:-1].replace(token[0] * 2, token[0]) if token[0] in "'\"" else token


def split(tokens, word):
    parts = [[]]
    for token in tokens:
        parts.append([]) if token == word else parts[-1].append(token)
    return parts


def is_same(value, token):
    if token == "MISSING":
        return value is None
    if isinstance(value, int | float):
        return token[0] != "'" and value == float(token)
    return value == unquoted(token)


class Follower:
    """`actions` are the names in the order of the view `actions`, and `values` theirs."""

    def __init__(self, text, actions, values):
        self.actions, self.values = actions, values
        self.own, self.usual, self.order = {}, {}, None
        self.never, self.lines, self.terms, self.default = [], [], [], None
        for line in text.splitlines():
            if own := re.fullmatch(r"# (\S+) is (\S+ for .*)\.", line):
                self.own[own[1]] = dict(each.split(" for ")[::-1] for each in own[2].split(", "))
            if order := re.fullmatch(r"# The actions count from 0 in the order (.*)\.", line):
                self.order = json.loads(order[1])
            if tokens := [each for each in TOKEN.findall(line) if each[0] != "#"]:
                self._read(tokens)

    def _read(self, tokens):
        if tokens[0] in ("NEVER", "AVOID"):
            action, rule = [*split(tokens[1:], "IF"), []][:2]
            (self.never if tokens[0] == "NEVER" else self.lines).append((rule, action, False))
        elif tokens[0] == "IF":
            self.lines.append((*split(tokens[1:], "THEN"), True))
        elif tokens[0] in ("ELSE", "ALWAYS"):
            self.default = tokens[1:]
        elif tokens[:5] == ["a", "missing", "number", "counts", "as"]:
            self.usual = {unquoted(each[0]): float(each[2]) for each in split(tokens[5:], "AND")}
        else:
            joined = " ".join(tokens).replace(" IN THE STATE ", " IF ", 1)
            self.terms.append([*split(TOKEN.findall(joined), "IF"), []][:2])

    def _is_about(self, tokens, action):
        name = " ".join(map(unquoted, tokens))
        if part := re.fullmatch(r"action\[(\d+)\] = (-?\d+)", name):
            return json.loads(self.values[self.actions.index(action)])[int(part[1])] == int(part[2])
        return tokens == ["ACTION"] or name == action or name in action.split(" AND ")

    def _value(self, token, state, action):
        name = unquoted(token)
        if name not in state:
            name = self.own[name][action] if name in self.own else name.replace("ACTION", action)
        return state[name]

    def _sum(self, tokens, state, action, usual=None):
        """None if a number is missing, unless there are `usual` ones."""
        total, product, last = 0.0, 1.0, "*"
        for token in tokens:
            if token in "+-":
                total, product = total + product, float(token + "1")
            elif token not in "*/":
                is_number = re.fullmatch(r"[-+]?[0-9.]+(e[-+]?\d+)?", token)
                value = float(token) if is_number else self._value(token, state, action)
                if value is None and usual is None:
                    return None
                value = usual.get(unquoted(token), 0.0) if value is None else value
                if last == "/" and not value:
                    return None if usual is None else total
                product = product / value if last == "/" else product * value
            last = token
        return total + product

    def _holds(self, rule, state, action):
        return all(self._passes(each, state, action) for each in split(rule, "AND") if each)

    def _passes(self, test, state, action):
        place = next(i for i, each in enumerate(test) if each in (*COMPARE, "=", "!=", "IN", "IS"))
        left, op, right = test[:place], test[place], test[place + 1 :]
        if op in COMPARE:
            sides = self._sum(left, state, action), self._sum(right, state, action)
            return None not in sides and COMPARE[op](*sides)
        value = self._value(left[0], state, action)
        is_named = any(is_same(value, each) for each in right if each not in ("(", ")", ",", "NOT"))
        return is_named != (op == "!=" or "NOT" in right)

    def chances(self, state, allowed):
        """Each action's probability, in a state of named values."""
        allowed = [
            each
            for each in allowed
            if not any(self._applies(rule, name, state, each) for rule, name, _ in self.never)
        ]
        left = allowed
        for rule, name, keeps in self.lines:
            left = [
                each for each in left if self._applies(rule, name, state, each) == keeps
            ] or left
        default = " ".join(self.default)
        weights = self._weights(default, state, left)
        epsilon = re.search(r"but any action with the chance (\S+)", default)
        epsilon, total = float(epsilon[1]) if epsilon else 0.0, sum(weights.values())
        return [
            (1 - epsilon) * weights.get(each, 0) / total
            + epsilon * (each in allowed) / len(allowed)
            for each in self.actions
        ]

    def _applies(self, rule, name, state, action):
        return self._is_about(name, action) and self._holds(rule, state, action)

    def _weights(self, default, state, left):
        if default == "any action , at random":
            return dict.fromkeys(left, 1)
        if default.startswith("the action nearest to"):
            terms = [[self.default[4:], []], *self.terms]
            held = [each for each, rule in terms if self._holds(rule, state, None)]
            aim = sum(self._sum(each, state, None, self.usual) for each in held)
            return {min(left, key=lambda each: round(abs(self._level(each) - aim), 7)): 1}
        if not default.endswith(":"):
            named = split([each for each in self.default if each not in ("failing", "that")], ",")
            if len(named) == 1 and str(self.values[0]).startswith("["):
                return {max(left, key=lambda each: self._shared_parts(named[0], each)): 1}
            taken = [each for name in named for each in left if self._is_about(name, each)]
            return {[*taken, *left][0]: 1}
        offers = self._offers(state, left)
        if "each term by itself" not in default:
            offers = [{each: round(sum(row[each] for row in offers), 14) for each in left}]
        offers = offers or [dict.fromkeys(left, 0.0)]
        best = {each: max(row[each] for row in offers) for each in left}
        top = max(best.values())
        if points := re.search(r"in which each (?:point|(\S+) points)", default):
            scale = float(points[1] or 1)
            return {a: sum(2 ** ((row[a] - top) / scale) for row in offers) for a in left}
        tied = [each for each in left if best[each] == top]
        return dict.fromkeys(tied if default.startswith("a draw") else tied[:1], 1)

    def _level(self, action):
        return self.order.index(action) if self.order else float(re.search(r"[0-9.]+", action)[0])

    def _shared_parts(self, name, action):
        named = next(each for each in self.actions if self._is_about(name, each))
        vectors = (json.loads(self.values[self.actions.index(each)]) for each in (named, action))
        return sum(map(operator.eq, *vectors))

    def _offers(self, state, left):
        """For each line that holds, what it gives each action."""
        offers = []
        for terms, rule in self.terms:
            is_family = terms[0] == "ACTION"
            if is_family or self._holds(rule, state, None):
                row = dict.fromkeys(left, 0.0)
                for name, amount in (split(each, ":") for each in split(terms, ",")):
                    for action in left:
                        if self._applies(rule if is_family else [], name, state, action):
                            row[action] += self._sum(amount, state, action, self.usual)
                offers.append(row)
        return offers


def logged_situations(knowledge, most):
    """Some steps' named values and masks, spread over the log."""
    steps = knowledge.database.driver.execute(
        "SELECT state_id, mask FROM step GROUP BY state_id, mask"
    ).fetchall()
    for state_id, mask in steps[:: math.ceil(len(steps) / most)]:
        values = knowledge.database.driver.execute(
            "SELECT attribute, value FROM state_attributes WHERE state_id = ?", (state_id,)
        )
        flags = [flag == "1" for flag in mask] or [True] * len(knowledge.run.actions)
        yield dict(values.fetchall()), flags


def disagreements(knowledge, text, predicting=None, most=200):
    """The logged states in which following a text does not give what `predict` does."""
    actions = knowledge.database.driver.execute(
        "SELECT action_name, action FROM actions"
    ).fetchall()
    names, values = map(list, zip(*actions, strict=True))
    follower, found = Follower(text, names, values), []
    for number, (state, flags) in enumerate(logged_situations(knowledge, most)):
        chances = follower.chances(state, [n for n, flag in zip(names, flags, strict=True) if flag])
        draw = (0.1 + number * 0.618034) % 1
        action, _ = (predicting or knowledge).predict(
            state, action_mask=flags, generator=SimpleNamespace(random=lambda draw=draw: draw)
        )
        place = values.index(json.dumps(action.tolist()) if hasattr(action, "ndim") else action)
        if not chances[place] or not -1e-4 < draw - sum(chances[:place]) < chances[place] + 1e-4:
            found.append((state, names[place], chances))
    return found
