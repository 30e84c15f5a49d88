"""Draw tables, fit them, and hold every way of asking for an action to the right answer."""

import csv
import json
from datetime import date, datetime
from decimal import Decimal
from itertools import product
from math import cos, floor
from random import Random
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import predict
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import draw_index
from fcqldb.rules.scorecard import Number, Term, Wave
from fcqldb.spaces.attributes import Attribute
from tests.export.made_drafts import published
from tests.support.made_policies import made

pytestmark = pytest.mark.filterwarnings("ignore::fcqldb.logs.LogWarning")

LONG = 1907199254740993001


class Kind(NamedTuple):
    """Each value of a column: typed, then the texts that spell it. A log's file has the first."""

    sql_type: str
    values: list[tuple]


MISSING = (None, "", "-999")
KINDS = [
    Kind("DOUBLE PRECISION", [(0.1, "0.1", "1e-1"), (2.0, "2", "2.0"), (-7.5, "-7.5"), MISSING]),
    Kind("INTEGER", [(30, "30", " 30"), (50, "50", "50.0"), (None, "-999", "NA", "-999.0")]),
    Kind("DECIMAL(9, 2)", [(Decimal("1.25"), "1.25"), (Decimal("3.00"), "3", "3.00"), MISSING]),
    Kind("BOOLEAN", [(True, "true", "TRUE", "1"), (False, "false", "False", "0.0"), MISSING]),
    Kind("INTEGER", [(0, "0", "false"), (1, "1", "1.0")]),
    Kind("BIGINT", [(LONG, str(LONG)), (LONG + 1, str(LONG + 1), f" {LONG + 1}"), MISSING]),
    Kind("TEXT", [("01", "01", " 01"), ("10", "10"), ("20", "20"), MISSING]),
    Kind("TEXT", [("1.1", "1.1"), ("1.10", "1.10"), ("1.2", "1.2")]),
    Kind("TEXT", [("Z\u00fcrich", "Z\u00fcrich", "Zu\u0308rich "), ("it's", "it's"), MISSING]),
    Kind("TEXT", [("true", "true"), ("false", "false"), ("a, b", "a, b", "a,\u00a0b")]),
    Kind("TEXT", [("yes", "yes", "Y", "TRUE", "1"), ("no", "no", "No", "false", "0.0"), MISSING]),
    Kind("BOOLEAN", [(True, "Y", "yes", "1"), (False, "N", "n", "False")]),
    Kind("TEXT", [("gold  ", "gold", "gold  "), (" basic", " basic", "basic"), ("", "", " ")]),
    Kind(
        "DATE",
        [(date(2024, 1, 31), "2024-01-31", "2024-01-31T00:00"), (date(2024, 2, 1), "2024-02-01")],
    ),
    Kind(
        "TIMESTAMP",
        [
            (datetime(2024, 1, 31, 8), "2024-01-31 08:00:00", "2024-01-31T08:00Z"),
            (datetime(2024, 1, 31, 8, 0, 0, 500_000), "2024-01-31 08:00:00.5"),
            MISSING,
        ],
    ),
]
NAMES = ["first", "second one"]


def write(path, rows, names):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([names, *rows])
    return path


def typed_frame(rows, names, random):
    """The types that pandas gives such values by itself, its nullable ones, or plain objects."""
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    if any(cell in (LONG, LONG + 1) for row in rows for cell in row):
        return frame  # Both conversions would round them.
    return random.choice([frame, frame.convert_dtypes(), frame.infer_objects()])


def fit(db, random, kinds, actions, right, as_file):
    rows = []
    for _ in range(120 * len(actions)):
        cells, action = [random.choice(kind.values) for kind in kinds], random.choice(actions)
        reward = float(action == right[cells[0]])
        rows.append([*(cell[as_file] for cell in cells), action, reward])
    names = [*NAMES, "a", "r"]
    log = (
        write(db.with_name("log.csv"), rows, names) if as_file else typed_frame(rows, names, random)
    )
    fcqldb.fit(db, log, "a", "r", attributes=NAMES, missing="-999", key="new").close()


def answers(ask, rows):
    """An action for each row, or None for an error."""
    found = []
    for row in rows:
        try:
            found.append(ask(row))
        except (fcqldb.Error, ValueError):
            found.append(None)
    return found


@pytest.fixture(scope="module", params=range(2 * len(KINDS)))
def drawn(request, tmp_path_factory):
    """A fit, new rows both typed and as text, and the right action for each."""
    random, db = Random(request.param), tmp_path_factory.mktemp("routes") / "run.db"
    kinds = [KINDS[request.param // 2], random.choice(KINDS)]
    actions = random.choice([[5, 7, 6], ["keep", "stop", "later"]])
    right = {value: actions[index % 3] for index, value in enumerate(kinds[0].values)}
    fit(db, random, kinds, actions[:2], right, request.param % 2)
    with fcqldb.open(db) as knowledge:
        fit(db, random, kinds, actions, right, random.randrange(2))
        rows = [[value, random.choice(kinds[1].values)] for value in kinds[0].values * 5]
        typed = [[cell[0] for cell in row] for row in rows]
        texts = [[random.choice(cell[1:]) for cell in row] for row in rows]
        yield knowledge, kinds, typed, texts, [right[row[0]] for row in rows]


def test_files_frames_mappings_and_the_python_export(drawn, tmp_path):
    knowledge, _, typed, texts, right = drawn
    path = write(tmp_path / "new.csv", [[*row, "x"] for row in texts], [*NAMES, "note"])
    frame = typed_frame(typed, NAMES, Random(str(texts)))
    module = {}
    exec(knowledge.export("python"), module)
    with knowledge.simplify(tmp_path / "short.db") as short:
        for source in (knowledge, short):
            assert predict(source, path)["action"].tolist() == right
            assert predict(source, frame)["action"].tolist() == right
            assert source.predict(frame)[0].tolist() == right
    assert knowledge.predict(pd.concat([frame] * 60))[0].tolist() == right * 60
    assert knowledge.action_values(frame).idxmax(axis="columns").tolist() == right
    asks = [
        lambda row: knowledge.predict(row)[0],
        lambda row: knowledge.action_values(row).idxmax(),
        module["predict"],
    ]
    for rows in (typed, texts):
        named = [dict(zip(NAMES, row, strict=True)) for row in rows]
        assert [list(map(ask, named)) for ask in asks] == [right] * len(asks)
        assert knowledge.explain(named[0]).action == right[0]
    # pandas may merge values as it reads a file. Then there is an error, never another action.
    guessed = pd.read_csv(path).to_dict("records")
    first, *others = [answers(ask, guessed) for ask in asks]
    assert others == [first, first]
    assert all(found in (action, None) for found, action in zip(first, right, strict=True))


def test_the_sql_export(drawn, engine):
    knowledge, kinds, typed, texts, right = drawn
    sql = knowledge.export("sql")
    if engine.name == "sqlite":
        typed = [[str(c) if isinstance(c, Decimal | date) else c for c in row] for row in typed]
    assert engine.actions(sql, NAMES, [kind.sql_type for kind in kinds], typed) == right
    assert engine.actions(sql, NAMES, ["TEXT", "TEXT"], texts) == right


@pytest.mark.parametrize(("other", "action"), [("20", "yes"), ("001", None)])
def test_a_number_stands_for_a_logged_text_only_if_there_is_one(db, engine, other, action):
    rows = [
        [g, a, float((g == "01") == (a == "yes"))] for g in ("01", other) for a in ("no", "yes")
    ]
    log = write(db.with_name("log.csv"), rows * 30, ["g", "a", "r"])
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert answers(lambda g: knowledge.predict({"g": g})[0], [1, 1.0]) == [action] * 2
        for kind in ("INTEGER", "DOUBLE PRECISION"):
            assert engine.actions(knowledge.export("sql"), ["g"], [kind], [(1,)]) == [action]


SITUATIONS = [Attribute("rank", "category"), Attribute("stored", "number")]
GRID = list(product(["a", "b|^", "\u00e9", "Z", None], [0, 0.5, 2, None]))
RULES = ["rank = a", "rank != Z", "stored > 0", "stored <= 0.5 AND rank != a", "stored = 2"]


def giving(draws):
    return SimpleNamespace(random=iter(draws).__next__)


def by_python(knowledge, frame, draws):
    """The actions that every route in Python gives, which must agree."""
    module, records = {}, frame.to_dict("records")
    exec(knowledge.export("python"), module)
    alone, exported = giving(draws), giving(draws)
    found = knowledge.predict(frame, generator=giving(draws))[0].tolist()
    assert [knowledge.predict(row, generator=alone)[0] for row in records] == found
    assert [module["predict"](row, generator=exported) for row in records] == found
    assert predict(knowledge, frame, generator=giving(draws))["action"].tolist() == found
    return found


def by_every_route(engine, knowledge, rows, draws):
    names = [attribute.name for attribute in SITUATIONS]
    found = by_python(knowledge, pd.DataFrame(rows, columns=names, dtype=object), draws)
    rows = [(*row, draw) for row, draw in zip(rows, draws, strict=True)]
    types = ["TEXT", "DOUBLE PRECISION", "DOUBLE PRECISION"]
    assert engine.actions(knowledge.export("sql"), [*names, "draw"], types, rows) == found
    return found


@pytest.mark.parametrize("combine", ["sum", "max"])
@pytest.mark.parametrize(
    "drawing", [{}, {"temperature": 0.4}, {"epsilon": 0.3}, {"temperature": 1e-3, "epsilon": 0.1}]
)
@pytest.mark.parametrize("table_tier", range(4))
def test_the_same_draws_give_the_same_actions(db, engine, combine, drawing, table_tier):
    random = Random(f"{combine} {drawing} {table_tier}")

    def values():
        return [random.randint(-4, 4) / 4 for _ in range(4)]

    features = [(rule, values(), random.randint(1, 2)) for rule in random.sample(RULES, 4)]
    table = {state: values() for state in random.sample(GRID, 10)}
    prohibitions = [(random.choice(RULES), action) for action in random.sample(range(4), 2)]
    rows = GRID * 5
    draws = [random.random() for _ in rows]
    with made(
        db, SITUATIONS, ["w", "x", "y", "z"], features, combine=combine, table=table,
        table_tier=table_tier, prohibitions=prohibitions, drawing=drawing,
    ) as knowledge:  # fmt: skip
        policy = knowledge.actor.policy
        chances = [policy.probabilities(row, policy.allowed(row, None))[1] for row in rows]
        expected = ["wxyz"[index] for index in map(draw_index, chances, draws)]
        assert by_every_route(engine, knowledge, rows, draws) == expected


PLACES = list(product(["a", "Z", None], [-3, 0, 0.1, 0.2, 0.5, 2, 1e9, None]))
INPUTS = [(), Number(1, 0.3, -1, 1.5), "rank = a", "stored > 0", "stored IS MISSING"]
CONTRASTS = [[1, 1, 1, 1], [0, 1, 0, 0], [0, 0, 0.5, 0], [-0.5, 0, 0.5, 0], [1, 2, 3, 4]]


def random_draft(random, weight, waves):
    """Its `weight` is a function that draws one."""
    every_term = list(product(range(len(INPUTS) + waves), range(len(CONTRASTS))))
    return {
        "scores": [(rule, [weight() for _ in range(4)]) for rule in random.sample(RULES, 2)],
        "inputs": INPUTS,
        "waves": [Wave(weight(), [(1, weight()), (2, weight())]) for _ in range(waves)],
        "contrasts": CONTRASTS,
        "terms": [Term(*each, weight()) for each in random.sample(every_term, 5 + 3 * waves)],
    }


def by_the_json(document, row):
    """The index of the greedy action, by what the manual says of format 2."""

    def holds(entry):
        return all(Condition(*each).holds(row[each[0]]) for each in entry["conditions"])

    def read(entry):
        if "conditions" in entry:
            return holds(entry)
        value = row[entry["attribute"]]
        return min(max(entry["usual"] if value is None else value, entry["low"]), entry["high"])

    def total(tier, action):
        matching = [each for each in document["features"] if each["tier"] == tier and holds(each)]
        return sum(each["values"][action] for each in matching)

    def value(action):
        value = total(lines + 1, action)
        for column, contrast, weight in document["terms"]:
            value += weight * columns[column] * document["contrasts"][contrast][action]
        for stored in document["q_table"]:
            value += stored["values"][action] if stored["state"] == list(row.values()) else 0
        return floor(value / resolution + 0.5) if resolution else value

    lines, resolution = document["line_tiers"], document["resolution"]
    columns = list(map(read, document["inputs"]))
    for wave in document["waves"]:
        columns.append(cos(wave["phase"] + sum(f * columns[i] for i, f in wave["frequencies"])))
    forbidden = {each["forbids"] for each in document["prohibitions"] if holds(each)}
    return max(
        set(range(len(document["actions"]))) - forbidden,
        key=lambda a: ([total(t + 1, a) for t in range(lines)], value(a), -document["ranks"][a]),
    )


@pytest.mark.parametrize("drawing", [None, {}, {"temperature": 0.4, "epsilon": 0.1}])
@pytest.mark.parametrize("form", ["model", "short", "lines"])
@pytest.mark.parametrize("seed", range(2))
def test_random_drafts(db, engine, form, drawing, seed):
    random = Random(f"{form} {drawing} {seed}")
    model = random_draft(random, lambda: random.gauss(0, 1), waves=3)
    model["table"] = {s: [random.gauss(0, 1) for _ in range(4)] for s in random.sample(PLACES, 8)}
    short = None if form == "model" else {"lines": []}
    if form == "short":  # Tenths often tie.
        short |= random_draft(random, lambda: random.randint(-2, 2) / 10, waves=0)
        short["resolution"] = 2**-27
    for value in random.sample([1e-200, -0.7, 0.3, 12.5], 3) if short else ():
        members = random.sample(range(4), random.randint(1, 3))
        short["lines"].append([(random.choice(RULES), action, value) for action in members])
    prohibitions = [(random.choice(RULES), action) for action in random.sample(range(4), 2)]
    actions, rows = [7, 5, 8, 6], PLACES * 2
    draws = [random.random() for _ in rows]
    with published(
        db, SITUATIONS, actions, short, model, drawing, prohibitions=prohibitions
    ) as knowledge:
        found = by_every_route(engine, knowledge, rows, draws)
        records = [{"rank": rank, "stored": stored} for rank, stored in rows]
        document, module = json.loads(knowledge.export("json")), {}
        exec(knowledge.export("python"), module)
        values = knowledge.action_values(records).to_numpy()
        for ask in (module["action_values"], knowledge.action_values):
            assert np.array(list(map(ask, records))) == pytest.approx(values, abs=1e-12)
    assert module["POLICY"] == document
    assert document["format"] == 2
    assert not {"combine", "table_tier"} & document.keys()
    if drawing is None:
        assert [sorted(actions)[by_the_json(document, row)] for row in records] == found


@pytest.mark.parametrize("constant", [[], [("TRUE", [0.1, 0.1, 0.1])]])
def test_a_scorecard_ties_as_its_decimals_do(db, engine, constant):
    """The scores are 0.3, 0.1 * stored and 0.05 * stored + 0.15. In doubles, 0.1 * 3 > 0.3."""
    short = {
        "scores": constant,
        "inputs": [(), Number(1, 3, -1e300, 1e300)],
        "contrasts": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "terms": [Term(0, 0, 0.3), Term(1, 1, 0.1), Term(1, 2, 0.05), Term(0, 2, 0.15)],
        "resolution": 2**-28,
    }
    rows = [("a", stored) for stored in (2.999, 3, None, 3.001)] * 10
    with published(db, SITUATIONS, "xyz", short) as knowledge:
        assert by_every_route(engine, knowledge, rows, [0] * 40) == ["x", "x", "x", "y"] * 10


def test_a_formula_halfway_between_two_levels_takes_the_first(db, engine):
    """The price nearest to 0.2 + 1.1 * stored, which is 3.5 where that is 3."""
    levels = range(1, 9)
    short = {
        "scores": [("TRUE", [0.2 * level - level**2 / 2 for level in levels])],
        "inputs": [Number(1, 0, -1e300, 1e300)],
        "contrasts": [list(levels)],
        "terms": [Term(0, 0, 1.1)],
        "resolution": 2**-26,
    }
    rows = [("a", stored) for stored in (None, 2, 3, 3.001, 1e6)] * 8
    with published(db, SITUATIONS, levels, short) as knowledge:
        assert by_every_route(engine, knowledge, rows, [0] * 40) == [1, 2, 3, 4, 8] * 8


@pytest.mark.parametrize("actions", [3, 5, 7, 13])
def test_actions_that_a_model_cannot_tell_apart_tie(db, engine, actions):
    random = Random(actions)
    model = {
        "inputs": [Number(1, 0, -9, 9)],
        "waves": [Wave(random.random(), [(0, random.gauss(0, 1))]) for _ in range(61)],
        "contrasts": [[1] * actions],
        "terms": [Term(column, 0, random.gauss(0, 1)) for column in range(62)],
    }
    rows = [("a", random.gauss(0, 2)) for _ in range(37)]
    with published(db, SITUATIONS, range(actions), model=model) as knowledge:
        assert by_every_route(engine, knowledge, rows, [0] * 37) == [0] * 37


def test_a_model_as_wide_as_the_widest(db, engine):
    random = Random(0)
    model = {
        "inputs": [Number(1, 0, -9, 9), *(f"stored > {cut / 50}" for cut in range(-125, 125))],
        "waves": [
            Wave(random.random(), [(0, random.gauss(0, 1)), (random.randint(1, 250), 0.5)])
            for _ in range(800)
        ],
        "contrasts": [[-1, 1, 0], [0, 0, 1]],
        "terms": [Term(*each, random.gauss(0, 1)) for each in product(range(1051), range(2))],
    }
    rows = [("a", random.gauss(0, 2)) for _ in range(32)]
    with published(db, SITUATIONS, "xyz", model=model) as knowledge:
        assert len(set(by_every_route(engine, knowledge, rows, [0] * 32))) > 1


def test_a_line_leaves_the_choice_open_if_its_action_is_not_on_offer(db, engine):
    short = {"lines": [[("x > 0", 2, 1.0)], [("TRUE", 0, -1.0)]], "scores": [("TRUE", [3, 2, 1])]}
    rows = [(1, None), (1, "a|b"), (1, "a"), (0, None), (0, "a|c")] * 8
    with published(db, [Attribute("x", "number")], "abc", short, offers="on") as knowledge:
        found = by_python(knowledge, pd.DataFrame(rows, columns=["x", "on"]), [0] * 40)
        assert engine.actions(knowledge.export("sql"), ["x", "on"], ["REAL", "TEXT"], rows) == found
    assert found == ["c", "b", "a", "b", "c"] * 8


@pytest.mark.parametrize(
    ("drawing", "expected"),
    [
        (None, [1, 1, 1, 1, 1, 1]),
        ({}, [1, 1, 1, 2, 2, 2]),
        ({"epsilon": 0.6}, [0, 0, 1, 1, 2, 2]),  # The chances are 0.2, 0.4 and 0.4.
        ({"temperature": 1}, [0, 1, 1, 1, 2, 2]),  # 1 / (1 + 2e) is 0.155, and the rest is halved.
    ],
)
def test_a_tie_worked_by_hand(db, engine, drawing, expected):
    draws = [0, 0.16, 0.499, 0.5, 0.61, 1 - 2**-53]
    with made(db, SITUATIONS, range(3), [("stored > 0", [0, 1, 1])], drawing=drawing) as knowledge:
        assert by_every_route(engine, knowledge, [("a", 1)] * 6, draws) == expected


@pytest.mark.parametrize("rule", ["TRUE", "x > 0"])
@pytest.mark.parametrize("names", [["x", "y"], ["x", "draw"]])
def test_sql_draws_once_for_each_row(db, engine, rule, names):
    features = [(rule, [1, 0, 1, 1])]
    with made(db, [Attribute("x", "number")], range(4), features, drawing={}) as knowledge:
        sql = knowledge.export("sql")
    rows = [(1, None)] * 3000 + [("unreadable", None)]
    *chosen, last = engine.actions(sql, names, ["TEXT", "DOUBLE PRECISION"], rows)
    # A count's standard deviation is 26. A new draw for each action would give 1000, 1333, 667.
    assert [chosen.count(action) for action in range(4)] == pytest.approx(
        [1000, 0, 1000, 1000], abs=150
    )
    assert 1 not in chosen
    assert (last is None) == (rule != "TRUE")


def test_sql_takes_draws_as_text_and_refuses_other_values(db, engine):
    with made(db, [Attribute("x", "number")], "ab", drawing={}) as knowledge:
        sql = knowledge.export("sql")
    rows = [(each,) for each in ("0.2", "7e-1", "1", "-0.1", "home")]
    assert engine.actions(sql, ["draw"], ["TEXT"], rows) == ["a", "b", None, None, None]


def test_an_attribute_named_draw_gives_no_draws(db, engine):
    features = [("draw > 0", [1, 1, 0])]
    with made(db, [Attribute("draw", "number")], "abc", features, drawing={}) as knowledge:
        sql = knowledge.export("sql")
    rows = [(5, 0.1), (5, 0.9), (0, 0.9)]
    assert engine.actions(sql, ["draw", "draw_"], ["REAL"] * 2, rows) == ["a", "b", "c"]


OFFERS = {
    None: "free mail",
    "": "free mail",
    "none": "none",
    "none|mail": "mail",
    "none  | 7": "7",
    "none, free mail": "free mail",
    "none;7.0": "7",
    "none mail": "mail",
    "free mail": "free mail",
    "old mail,none": "none",
    '["none", "mail"]': "mail",
    '["an old mail shot", "none"]': "none",
    json.dumps(["none", "caf\u00e9, hot"]): "caf\u00e9, hot",
    "['none', 'mail']": "mail",
    "[7]": "7",
    '{7,"free mail"}': "free mail",
    "{none,mail}": "mail",
}


@pytest.mark.parametrize("drawing", [None, {}])
def test_only_an_action_on_offer_is_chosen(db, engine, drawing):
    actions = ["none", "7", "mail", "free mail", "caf\u00e9, hot"]
    features = [("x > 0", [1, 2, 3, 5, 4])]
    made(db, [Attribute("x", "number")], actions, features, drawing=drawing, offers="on").close()
    rows = [(1, cell) for cell in OFFERS]
    with fcqldb.open(db) as knowledge:
        frame = pd.DataFrame(rows, columns=["x", "on"])
        assert by_python(knowledge, frame, [0.5] * len(rows)) == list(OFFERS.values())
        lists = pd.DataFrame({"x": 1, "on": [["none", 7], ("mail",), None]})
        assert by_python(knowledge, lists, [0.5] * 3) == ["7", "mail", "free mail"]
        assert knowledge.explain({"x": 1, "on": "none|7"}).action == "7"
        sql, module = knowledge.export("sql"), {}
        exec(knowledge.export("python"), module)
        for ask in (knowledge.predict, knowledge.explain, module["predict"]):
            with pytest.raises((fcqldb.Error, ValueError), match="allowed actions in 'on'"):
                ask({"x": 1})
            with pytest.raises((fcqldb.Error, ValueError), match="allows no action"):
                ask({"x": 1, "on": "[]"})
        with pytest.raises(fcqldb.Error, match="allowed actions in 'on'"):
            predict(knowledge, frame[["x"]])
        assert knowledge.predict(frame[["x"]], action_mask=[1, 1, 0, 0, 0])[0][0] == "7"
    found = engine.actions(sql, ["x", "on"], ["REAL", "TEXT"], [*rows, (1, "[]"), (1, "other")])
    assert found == [*OFFERS.values(), None, None]


@pytest.mark.parametrize("offered", [False, True])
def test_a_plain_test_without_attributes(db, cli, engine, offered):
    log = pd.DataFrame({"a": ["old", "new"] * 50, "r": [0, 1] * 50, "on": "old|new"})
    options = {"allowed": "on"} if offered else {"ignore": "on"}
    rows, expected = [("old|new",), ("old",)], ["new", "old" if offered else "new"]
    with fcqldb.fit(db, log, "a", "r", min_support=0, **options) as knowledge:
        assert by_python(knowledge, pd.DataFrame(rows, columns=["on"]), [0, 0]) == expected
        assert engine.actions(knowledge.export("sql"), ["on"], ["TEXT"], rows) == expected
    explained = cli("explain", db, *["on=old|new"] * offered)
    assert explained.stdout.startswith("The greedy action is new.")
