"""Every export picks the action that `predict` picks."""

import gzip
import json
import math
import os
import struct
import subprocess
import sys
from contextlib import closing
from itertools import product
from pathlib import Path
from random import Random

import duckdb
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.export import export
from fcqldb.export.sql_text import literal
from fcqldb.rules.conditions import Condition, Derived, conjunction
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from tests.support.made_policies import made

TEXTS = [
    "it's",
    'a "b"',
    "<script>",
    "[red]x[/]",
    "=1+1",
    "食べ物",
    "",
    "a|b~",
    "x\ny",
    "nan",
    "A",
    "a",
]
CUTS = [0.1, -2.5, 3.0, 0.30000000000000004, float(np.float32(0.1)), 1e-300, 1.2345678901234567e30]
ATTRIBUTES = [
    Attribute('te"xt\n--', "category"),
    Attribute("rank", "number"),
    Attribute("状態", "category"),
    Attribute("chosen", "category", labels=((0, "empty"), (1, "food"), (2, "0"))),
]
NAMED = [[*TEXTS, None], [*CUTS, None], [0, 1, -7, 0.5, None], ["empty", "food", "0", None]]
TYPES = ["TEXT", "DOUBLE PRECISION", "DOUBLE PRECISION", "INTEGER"]


def python_module(knowledge, deterministic=None):
    module = {}
    exec(export(knowledge, "python", deterministic=deterministic), module)
    return module


def action_or_none(choose, named):
    try:
        return choose(named)
    except (fcqldb.Error, ValueError):
        return None


def assert_exports_agree(engine, knowledge, types, rows):
    names = [attribute.name for attribute in knowledge.run.attributes]
    named = [dict(zip(names, row, strict=True)) for row in rows]
    expected = [
        action_or_none(lambda row: knowledge.predict(row, deterministic=True)[0], row)
        for row in named
    ]
    predict = python_module(knowledge, deterministic=True)["predict"]
    assert [action_or_none(predict, row) for row in named] == expected
    sql = export(knowledge, "sql", deterministic=True)
    assert engine.actions(sql, names, types, rows) == expected
    return expected


def random_rule(random):
    conditions = []
    for index in random.sample(range(4), random.randint(1, 2)):
        op = random.choice(["=", "!=", "in", *["<=", ">"] * 3 * (index == 1)])
        value = random.choice(CUTS if op in ("<=", ">") else NAMED[index])
        members = tuple(random.sample(NAMED[index], 3))
        conditions.append(Condition(index, op, members if op == "in" else value))
    return conjunction(conditions)


@pytest.mark.parametrize("seed", range(12))
def test_random_policies_on_edges_missing_and_unseen_values(db, engine, seed):
    random = Random(seed)
    actions = [[10, 11, 12], ["o'k", "<b>", "休む"], [0.1, 2.5, -1.0]][seed % 3]

    def values():
        return [random.randint(-3, 3) * 2.0 ** random.choice([-30, 0, 0, 12]) for _ in actions]

    features = [(random_rule(random), values(), random.randint(1, 2)) for _ in range(10)]
    features += [((), values(), 2)] * (seed % 4 > 1)
    table = {tuple(map(random.choice, NAMED)): values() for _ in range(20)}
    edges = [math.nextafter(cut, side) for cut in CUTS for side in (-math.inf, math.inf)]
    given = [[*NAMED[0], "new"], NAMED[1] + edges, [*NAMED[2], 9, 0.25], [0, 1, 2, 3, None]]
    codes = {"empty": 0, "food": 1, "0": 2, None: None}
    rows = [(*state[:3], codes[state[3]]) for state in table]
    rows += [(*row[:1], random.choice(given[1]), *row[2:]) for row in rows]
    rows += [tuple(map(random.choice, given)) for _ in range(120)]
    with made(
        db, ATTRIBUTES, actions, features, combine=("max", "sum")[seed % 2], table=table,
        table_tier=random.randint(0, 3),
        prohibitions=[(random_rule(random), random.randrange(3)) for _ in range(seed % 5)],
    ) as knowledge:  # fmt: skip
        assert_exports_agree(engine, knowledge, TYPES, rows)


@pytest.mark.parametrize("weight", [-1.0, 1.0, 0.3, -0.02, 1 / 3, 5e6])
def test_sums_on_and_beside_their_thresholds(db, engine, weight):
    random = Random(weight)
    pairs = [(round(random.gauss(0, 2), i), round(random.gauss(0, 2), i)) for i in range(18)]
    cuts = sorted({x + weight * y for x, y in pairs} | {-5e-324})
    total = Derived(0, 1, weight)
    tests = [(">", cut) for cut in cuts] + [("<=", cuts[0]), ("=", cuts[5]), ("=", None)]
    features = [
        ((Condition(total, *test),), [(action == i) * i for action in range(len(tests) + 1)])
        for i, test in enumerate(tests, start=1)
    ]
    prohibitions = [((Condition(total, "!=", cuts[-1]), Condition(1, "=", None)), len(tests))]
    rows = [(math.nextafter(x, to), y) for x, y in pairs for to in (x, -99, 99)]
    rows += [(0.0, 0.0), (None, 1.0), (1.0, None)]
    attributes = [Attribute("x", "number"), Attribute("y", "number")]
    with made(
        db, attributes, range(len(tests) + 1), features, prohibitions=prohibitions
    ) as knowledge:
        chosen = assert_exports_agree(engine, knowledge, ["DOUBLE PRECISION"] * 2, rows)
        document = json.loads(export(knowledge, "json"))
    assert len(set(chosen)) > 15
    assert chosen[-2:] == [len(tests), 0]
    assert document["features"][0]["conditions"] == [
        [{"first": "x", "second": "y", "weight": weight}, ">", cuts[0]]
    ]


EQUATED = {
    "number": {"type": "number"},
    "code": {"type": "code", "missing": ("-9",)},
    "boolean": {"type": "boolean"},
    "date": {"type": "date"},
    "text": {"type": "text", "missing": ("?",)},
    "digits": {"type": "text", "spellings": ("01",)},
    "mixed": {"type": "mixed"},
    "labels": {"labels": ((0, "empty"), (1, "food"))},
    "other labels": {"labels": ((0, "food"), (2, "1"))},
}
CELLS = {
    "TEXT": [
        *(None, "", "?", "-9", "0", "1", "01", "2", "2.0", "2.5", "2.50", "true", "food", " food"),
        *("Food", "x y", "x\u00a0y", "2024-01-31", "2024-01-31T00:00", str(2**60), str(2**60 + 1)),
    ],
    "BIGINT": [None, -9, 0, 1, 2, 3, 2**60, 2**60 + 1],
    "DOUBLE PRECISION": [0.0, 1.0, 2.0, 2.5],
}


@pytest.mark.parametrize(
    "pair",
    [
        *((name, name) for name in EQUATED if name != "other labels"),
        *[("code", "boolean"), ("code", "mixed"), ("code", "text"), ("text", "mixed")],
        *[("text", "date"), ("text", "labels"), ("labels", "other labels"), ("digits", "text")],
    ],
    ids="-".join,
)
def test_equalities_of_any_two_types_of_column(db, engine, pair):
    kind = "number" if pair[0] == "number" else "category"
    attributes = [Attribute(n, kind, **EQUATED[each]) for n, each in zip("pq", pair, strict=True)]
    with made(db, attributes, range(3), [('p = "q"', [0, 1, 0]), ('p != "q"', [0, 0, 1])]) as run:
        predict, sql = python_module(run)["predict"], export(run, "sql")
    for types in [("TEXT", "TEXT"), ("BIGINT", "TEXT"), ("BIGINT", "DOUBLE PRECISION")]:
        rows = list(product(*(CELLS[each] for each in types)))
        expected = [action_or_none(predict, {"p": p, "q": q}) for p, q in rows]
        found = engine.actions(sql, ["p", "q"], types, rows)
        assert [row for row, a, b in zip(rows, found, expected, strict=True) if a != b] == []


def test_every_double_is_written_exactly(engine):
    random = Random(0)
    doubles = [struct.unpack("d", random.randbytes(8))[0] for _ in range(150)]
    doubles += [round(random.gauss(0, 9), random.randrange(18)) for _ in range(300)]
    doubles = [*filter(math.isfinite, doubles), 5e-324, sys.float_info.max, 2.0**63, -(2.0**63)]
    select = "SELECT " + ", ".join(map(literal, doubles))
    with closing(engine.connect()) as connection:
        assert list(connection.execute(select).fetchone()) == doubles


@pytest.mark.parametrize("kind", ["BOOLEAN", "INTEGER", "DECIMAL(9, 2)", "FLOAT", "TEXT"])
def test_a_column_may_have_any_type(db, engine, kind):
    attributes = [Attribute("bit", "category"), Attribute("size", "number")]
    features = [("bit = 1 AND size > 0.5", [0, 1])]
    with made(db, attributes, [0, 1], features) as knowledge:
        sql = export(knowledge, "sql")
    rows = [*product([0, 1], repeat=2), (None, 1), (1, None)]
    if kind == "BOOLEAN":
        rows = [(None if bit is None else bool(bit), size) for bit, size in rows]
    types = [kind, "INTEGER" if kind == "BOOLEAN" else kind]
    assert engine.actions(sql, ["bit", "size"], types, rows) == [0, 0, 0, 1, 0, 0]


def test_duckdb_reads_a_frame_as_predict_does(db):
    attributes = [Attribute("kind", "category"), Attribute("size", "number")]
    features = [("size > 0.1", [0, 1, 0]), ("kind = b", [0, 0, 0.5])]
    frame = pd.DataFrame(
        {"kind": pd.Categorical(["a", "b", None]), "size": np.float32([0.1, np.nan, 0.09])}
    )
    with made(db, attributes, [0, 1, 2], features) as knowledge, duckdb.connect() as connection:
        connection.register("my frame", frame)
        chosen = connection.sql(export(knowledge, "sql", "my frame")).df()["action"]
        assert chosen.tolist() == knowledge.predict(frame)[0].tolist() == [1, 2, 0]
        assert python_module(knowledge)["predict"]({"kind": "a", "size": np.float32(0.1)}) == 1


def test_integers_too_large_for_a_double(db, engine):
    attributes = [Attribute("id", "category"), Attribute("time", "number")]
    big = 2**60
    features = [(f"id = {big + 1}", [0, 1, 0]), (f"time > {big + 1}", [0, 0, 2])]
    with made(db, attributes, [0, 1, 2], features) as knowledge:
        rows = [(big, big + 1), (big + 1, big), (0, big + 2)]
        assert assert_exports_agree(engine, knowledge, ["BIGINT"] * 2, rows) == [0, 1, 2]
        batch = pd.DataFrame(rows * 20, columns=["id", "time"])
        assert knowledge.predict(batch)[0].tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize("combine", ["max", "sum"])
def test_more_features_and_actions_than_an_expression_may_be_deep(db, engine, combine):
    attributes = [Attribute("x", "number")]
    features = [(f"x = {i}", [0, 0, i % 2]) for i in range(1100)]
    with made(db, attributes, range(3), features, combine=combine) as knowledge:
        assert assert_exports_agree(engine, knowledge, ["INTEGER"], [(0,), (1099,)]) == [0, 2]
    features = [("x > 0", [i % 997 for i in range(1000)]), ("x > 1", [0] * 999 + [2000])]
    with made(db.with_name("b"), attributes, range(1000), features, combine=combine) as knowledge:
        assert assert_exports_agree(engine, knowledge, ["INTEGER"], [(0,), (1,), (2,)]) == [
            0,
            996,
            999,
        ]


@pytest.mark.parametrize(
    ("env", "learner"),
    [("fcqldb/FoodMaze-v0", "fcql"), ("Taxi-v4", "q-learning"), ("Blackjack-v1", "q-learning")],
)
def test_learned_policies_and_raw_observations(db, engine, env, learner):
    with fcqldb.Agent(db, env, learner, **({"delay": 20} if learner == "fcql" else {})) as agent:
        agent.learn(steps=1500)
        states = agent.sql("SELECT * FROM state_attributes WHERE state_id <= 150")
        frame = states.pivot(index="state_id", columns="attribute", values="value")
        frame = frame[[attribute.name for attribute in agent.run.attributes]]
        types = ["TEXT" if isinstance(value, str) else "INTEGER" for value in frame.iloc[0]]
        rows = frame.to_numpy().tolist()
        if env != "Taxi-v4":  # Its exports need its masks.
            assert len(set(assert_exports_agree(engine, agent, types, rows))) > 1
        predict, world = python_module(agent)["predict"], gym.make(env)
        for seed in range(30):
            observation, info = world.reset(seed=seed)
            mask = info.get("action_mask")
            action, _ = agent.predict(observation, action_mask=mask, generator=Random(seed))
            assert predict(observation, mask, generator=Random(seed)) == action


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("fcqldb/AliasedMazeA-v0", {"history": 2}),
        ("fcqldb/AliasedMazeA-v0", {"learner": "value-split"}),
        ("fcqldb/AliasedMazeB-v0", {"learner": "value-split", "ties": "random"}),
        ("fcqldb/AliasedMazeB-v0", {"learner": "memory"}),
    ],
)
def test_python_carries_memory(db, env, settings):
    with fcqldb.Agent(db, env, **settings) as agent:
        agent.learn(steps=300 if "history" in settings else 3000)
        module, world, random = python_module(agent), gym.make(env), Random(0)
        for seed in range(15):
            observation, reward, memory = world.reset(seed=seed)[0], None, None
            episode, own, its = module["Episode"](), Random(seed), Random(seed)
            for _ in range(20):
                action, memory = agent.predict(observation, memory, reward=reward, generator=own)
                assert episode.predict(observation, reward=reward, generator=its) == action
                assert tuple(episode.state) == memory[0][0]
                # The world sometimes slips, so that the memory meets the unforeseen too.
                taken = random.randrange(4) if random.random() < 0.3 else action
                observation, reward, terminated, *_ = world.step(taken)
                if terminated:
                    break
    with pytest.raises(ValueError, match="has memory"):
        module["predict"](observation)


def test_json_holds_the_whole_policy(db):
    attributes = [Attribute("<script>", "category"), Attribute("n", "number")]
    actions = [Action("[0, 1]", "left", True), Action("[1, 0]", "right", True)]
    features = [('"<script>" IN (a, MISSING) AND n <= 0.1', [0.5, -1])]
    extras = {"table": {("a", None): [0, 2]}, "prohibitions": [("n > 3", 1)]}
    with made(db, attributes, actions, features, **extras) as knowledge:
        document = json.loads(export(knowledge, "json"))
        assert python_module(knowledge)["POLICY"] == document
    assert document["actions"][1] == {"action": [1, 0], "name": "right"}
    (feature,), (prohibition,) = document["features"], document["prohibitions"]
    assert feature["conditions"] == [["<script>", "in", ["a", None]], ["n", "<=", 0.1]]
    assert (feature["values"], prohibition["forbids"]) == ([0.5, -1], 1)
    assert document["q_table"] == [{"state": ["a", None], "values": [0, 2]}]


def test_a_file_of_format_2_keeps_its_json_and_its_baseline(db):
    db.write_bytes(
        gzip.decompress((Path(__file__).parents[1] / "formats/2-pole.db.gz").read_bytes())
    )
    with fcqldb.open(db) as knowledge:
        row = {attribute.name: 0.05 for attribute in knowledge.run.attributes}
        module, values = python_module(knowledge), knowledge.action_values(row).tolist()
    document = module["POLICY"]
    scaled = {name: (row[name] - centre) / spread for name, centre, spread in document["scales"]}

    def holds(entry):
        def value(name):
            return row[name] if isinstance(name, str) else 0.05 + name["weight"] * 0.05

        return all(Condition(*each).holds(value(each[0])) for each in entry["conditions"])

    level = sum(each["value"] for each in document["baseline_rules"] if holds(each))
    for wave in document["baseline_waves"]:
        angle = wave["phase"] + sum(f * scaled[name] for name, f in wave["frequencies"])
        level += wave["weight"] * math.cos(angle)
    sums = np.sum([each["values"] for each in document["features"] if holds(each)], axis=0)
    assert (document["format"], document["combine"], bool(scaled)) == (1, "sum", True)
    assert module["action_values"](row) == pytest.approx(values) == (level + sums).tolist()


def test_the_command_prints_a_module_that_needs_no_package(db, cli, tmp_path):
    made(db, [Attribute('"""\\', "category")], ["no", "yes"], [('"""""""\\" = 1', [0, 1])]).close()
    (tmp_path / "policy.py").write_text(cli("export", db, "--format", "python").stdout, "utf-8")
    script = "import policy; print(policy.predict({policy.POLICY['attributes'][0]['name']: 1}))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    assert printed == "yes\n"


def test_a_table_name_stays_a_name(db, engine, cli):
    made(db, [Attribute("x", "number")], [0, 1], [("x > 0", [0, 1])]).close()
    table = 'a"; DROP TABLE a; --'
    sql = cli("export", db, "--format", "sql", "--table", table).stdout
    assert engine.actions(sql, ["x"], ["REAL"], [(1,)], table) == [1]
    with pytest.raises(Exception, match=r"no such column|does not (have a column|exist)"):
        engine.actions(sql, ["y"], ["REAL"], [(1,)], table)


def test_a_policy_without_rules_takes_the_first_action(db, engine):
    with made(db, [Attribute("x", "number")], [7, 8]) as knowledge:
        assert assert_exports_agree(engine, knowledge, ["REAL"], [(1,), (None,)]) == [7, 7]


@pytest.mark.parametrize(
    ("names", "arguments", "message"),
    [
        (["x", "y"], ["--format", "jsno"], "Did you mean 'json'"),
        (["x", "y"], ["--table", ""], "empty text"),
        (["x", "Best"], ["--column", "best"], "--column"),
        (["x", "y"], ["--rename", "z=y"], "Unknown attribute"),
        (["x", "y"], ["--rename", "x=Y"], "for one column"),
        (["x", "X"], [], "for one column"),
    ],
)
def test_refusals_name_the_cause(db, cli, names, arguments, message):
    attributes = [Attribute(name, "number") for name in names]
    made(db, attributes, [0, 1], [(" AND ".join(f"{n} > 0" for n in names), [0, 1])]).close()
    result = cli("export", db, *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_output_goes_to_a_file_whole_and_never_over_another(db, cli, tmp_path):
    made(db, [Attribute("色", "category")], ["休む", "go"], [("色 = 赤", [0, 1])]).close()
    page, before = tmp_path / "policy.sql", db.read_bytes()
    assert cli("export", db, "--output", page).stdout == ""
    assert page.read_bytes() == cli("export", db).stdout_bytes
    assert "exists" in cli("export", db, "--format", "json", "--output", page).stderr
    assert cli("export", db, "--format", "jsno", "--output", page, "--overwrite").exit_code == 1
    assert page.read_bytes().startswith(b"SELECT")
    cli("export", db, "--format", "json", "--output", page, "--overwrite")
    assert json.loads(page.read_bytes())["actions"][0]["name"] == "休む"
    (tmp_path / "link").hardlink_to(db)
    for own in (db, tmp_path / "link", f"{db}-wal"):
        assert "the run itself" in cli("export", db, "--output", own, "--overwrite").stderr
    assert db.read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_command_prints_utf8_on_any_console_and_fails_on_a_short_write(db):
    made(db, [Attribute("色", "category")], ["休む", "go"], [("色 = 赤", [0, 1])]).close()
    command = [sys.executable, "-m", "fcqldb", "export", db]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "'休む'".encode() in printed
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot write the output")


def test_python_reads_a_mask_for_each_dimension_as_predict_does(db):
    actions = [Action(json.dumps(pair), str(pair), True) for pair in product([0, 1], repeat=2)]
    with made(db, [Attribute("x", "number")], actions, [("TRUE", [4, 3, 2, 1])]) as knowledge:
        predict = python_module(knowledge)["predict"]
        for mask in ([0, 1, 0, 1], ([0, 1], [0, 1])):
            chosen = knowledge.predict({"x": 0}, action_mask=mask)[0].tolist()
            assert predict({"x": 0}, mask) == chosen == [1, 1]


def test_python_obeys_the_mask_in_an_observation(db):
    attributes = [Attribute("x", "number", '["x"]')]
    with made(db, attributes, [0, 1, 2], [("TRUE", [3, 2, 1])]) as knowledge:
        predict = python_module(knowledge)["predict"]
        seen = {"x": 0, "action_mask": np.array([[1, 1, 1], [0, 1, 1]])}
        assert predict(seen) == knowledge.predict(seen)[0] == 1
        assert predict(seen, [1, 0, 1]) == knowledge.predict(seen, action_mask=[1, 0, 1])[0] == 2


@pytest.mark.parametrize("drawing", [None, {}])
def test_names_that_look_like_comments_stay_names(db, engine, drawing):
    names = ["x */ -- \n/*", "on */ \n"]
    features = [((Condition(0, ">", 0),), [0, 1]), ((), [0.5, 0])]
    attributes, actions = [Attribute(names[0], "number")], ["*/", "-- '"]
    with made(db, attributes, actions, features, drawing=drawing, offers=names[1]) as knowledge:
        sql = export(knowledge, "sql")
    rows = [(0, None), (1, None), (1, "*/")]
    assert engine.actions(sql, names, ["REAL", "TEXT"], rows) == ["*/", "-- '", "*/"]
