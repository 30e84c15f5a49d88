"""`simplify` finds the short list that is there, and says truly what it costs."""

from itertools import product
from random import Random

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.simplify import simplify
from fcqldb.spaces.actions import describe_actions
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.observations import describe
from tests.support.made_policies import made

X = [Attribute("x", "number")]


@pytest.fixture
def new(tmp_path):
    return tmp_path / "short.db"


def listed(short):
    return [tuple(row) for row in short.sql("SELECT rule, action FROM rule_list").to_numpy()]


def figures(short):
    return dict(short.database.rows("simplify/read_figures"))


def tabled(path, attributes, actions, table, visits=4, **options):
    """A policy that is only a Q table, so that it gives no rule away."""
    return made(path, attributes, actions, table=table, visited=list(table) * visits, **options)


def test_the_multiplexer_becomes_eight_rules_and_a_default(db, new):
    attributes = [Attribute(f"b{index}", "category") for index in range(11)]
    inputs = list(product([0, 1], repeat=11))
    answers = [bits[3 + 4 * bits[0] + 2 * bits[1] + bits[2]] for bits in inputs]
    table = {bits: [1 - answer, answer] for bits, answer in zip(inputs, answers, strict=True)}
    half = Random(0).sample(inputs, 1024)
    with made(db, attributes, [0, 1], table=table, visited=half) as kb, kb.simplify(new) as short:
        assert len(listed(short)) == 9
        rows = [{f"b{index}": bit for index, bit in enumerate(bits)} for bits in inputs]
        assert short.predict(rows)[0].tolist() == answers


def test_sets_ranges_and_missing_values(db, new):
    attributes = [Attribute("colour", "category"), Attribute("size", "number")]

    def values(colour, size):
        if size is None:
            return [0, 0, 1]
        return [0, 1, 0] if colour in ("a", "c", None) and 2 < size <= 6 else [1, 0, 0]

    table = {s: values(*s) for s in product([*"abcdef", None], [*range(10), None])}
    with tabled(db, attributes, range(3), table) as kb, kb.simplify(new) as short:
        assert set(listed(short)) == {
            ("colour IN (a, c, MISSING) AND size > 2 AND size <= 6", 1),
            ("size IS MISSING", 2),
            ("TRUE", 0),
        }
        assert (figures(short)["agreement"], figures(short)["value_lost"]) == (1, 0)


def test_the_originals_own_threshold_is_kept(db, new):
    random = Random(0)
    visited = [(random.random(),) for _ in range(500)]
    with made(db, X, [0, 1], [("x > 0.71234", [0, 1])], visited=visited) as kb:
        short = kb.simplify(new)
    with short:
        assert short.predict({"x": [0.71234, 0.71235]})[0].tolist() == [0, 1]


def test_the_originals_sums_are_used(db, new):
    attributes, visited = [*X, Attribute("y", "number")], list(product(range(20), repeat=2))
    features = [
        ("x - y > 0", [0, 1]),
        ("x - y > 3", [0, 1]),
        ("x - y > 6", [1, 0]),
        ("TRUE", [1.5, 0]),
    ]
    with made(db, attributes, [0, 1], features, visited=visited) as kb, kb.simplify(new) as short:
        assert all(rule.startswith("x - y") for rule, _ in listed(short)[:-1])
        assert short.predict({"x": [103, 104, 106, 107], "y": [100] * 4})[0].tolist() == [
            0,
            1,
            1,
            0,
        ]


def test_the_originals_equality_is_used(db, new):
    attributes = [Attribute(name, "category") for name in "ab"]
    visited = list(product("pqrs", repeat=2)) * 10
    with made(db, attributes, [0, 1], [('a = "b"', [0, 1])], visited=visited) as kb:
        short = kb.simplify(new)
    with short:
        assert listed(short) == [('a = "b"', 1), ("TRUE", 0)]


def test_a_rare_category_that_the_original_names_is_kept(db, new):
    visited = [(code,) for code in range(400)] * 5 + [(999,)] * 4
    with made(
        db, [Attribute("id", "category")], [0, 1], [("id = 999", [0, 1])], visited=visited
    ) as kb:
        short = kb.simplify(new)
    with short:
        assert listed(short) == [("id = 999", 1), ("TRUE", 0)]


def test_a_disagreement_is_weighed_by_the_value_that_it_loses(db, new):
    table = {(0,): [1, 0], (1,): [1, 0], (2,): [1, 0], (3,): [0, 50]}
    with tabled(db, X, [0, 1], table) as kb, kb.simplify(new, max_rules=1) as short:
        assert listed(short) == [("TRUE", 1)]
        assert (figures(short)["agreement"], figures(short)["value_lost"]) == (0.25, 0.75)


def test_tolerance_trades_agreement_for_length(db, new):
    table = {(x,): [0, 1] if x >= 20 or x == 5 else [1, 0] for x in range(40)}
    with tabled(db, X, [0, 1], table, visits=10) as kb:
        with kb.simplify(new) as exact:
            assert (len(listed(exact)), figures(exact)["agreement"]) == (3, 1)
        with kb.simplify(db.with_name("rough.db"), tolerance=0.1) as rough:
            assert (len(listed(rough)), figures(rough)["agreement"]) == (2, 39 / 40)


def multiplexer(path, visited):
    env = gym.make("fcqldb/Multiplexer-v0", bits=3)
    table = {bits: [1 - bits[1 + bits[0]], bits[1 + bits[0]]] for bits in product([0, 1], repeat=3)}
    spaces = describe(env), describe_actions(env)
    environment = ("fcqldb/Multiplexer-v0", {"bits": 3})
    return made(path, *spaces, table=table, visited=visited, environment=environment)


def test_rollouts_measure_the_return_and_need_not_a_full_log(db, new, cli):
    with multiplexer(db, [(0, 0, 0)]) as kb:
        with kb.simplify(new, episodes=100) as short:
            assert (len(listed(short)), figures(short)["return"]) == (3, 1)
        with kb.simplify(db.with_name("two.db"), episodes=100, max_rules=2) as short:
            played = short.evaluate(100, deterministic=True)["total_reward"].mean()
            assert 0.6 < played < 0.9
            assert figures(short)["return_cost"] == pytest.approx(1 - played)
    assert "not measured" in cli("simplify", db, db.with_name("b.db"), "--no-rollouts").stdout


def test_masked_actions_fall_back_and_prohibitions_stay(db, new):
    """The default ranks the actions by their mean values, which are 1.8, 1.2 and 1.5."""
    table = {(x,): [3, 0, 1.5] if x < 6 else [0, 3, 1.5] for x in range(10)}
    with tabled(db, X, range(3), table, prohibitions=[("x > 100", 1)]) as kb:
        short = kb.simplify(new)
    with short:
        assert short.predict({"x": [0, 9, 101]})[0].tolist() == [0, 1, 0]
        assert short.predict({"x": 0}, action_mask=[0, 1, 1])[0] == 2


@pytest.fixture(scope="module")
def three_lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multiplexer")
    with multiplexer(folder / "run.db", list(product([0, 1], repeat=3))) as kb:
        kb.simplify(folder / "short.db", rollouts=False).close()
    return folder / "short.db"


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simplify")
    with fcqldb.Agent(folder / "run.db", learner="fcql", delay=20) as agent:
        agent.learn(steps=4000)
        agent.simplify(folder / "short.db", max_rules=3, episodes=20).close()
    return folder


@pytest.mark.parametrize(
    "arguments",
    [
        ["features"],
        ["query", "SELECT * FROM rule_list"],
        ["evaluate", "--episodes", 2],
        ["audit"],
        ["verify"],
        ["export"],
        ["report"],
    ],
)
def test_other_commands_work_on_the_result(three_lines, cli, arguments):
    result = cli(arguments[0], three_lines, *arguments[1:])
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout


def test_an_original_that_samples_is_played_as_published(maze):
    with fcqldb.open(maze / "run.db") as kb, fcqldb.open(maze / "short.db") as short:
        found = figures(short)
        assert found["original_way"] == "sampled"
        for name, played in (("original_return", kb), ("return", short)):
            returns = played.evaluate(found["episodes"])["total_reward"]
            assert found[name] == pytest.approx(returns.mean())


def test_a_list_can_be_simplified_further(three_lines, db, new):
    with fcqldb.open(three_lines) as short:
        with pytest.raises(fcqldb.Error, match="Simplify the run that it came from"):
            short.simplify(new, rollouts=False)
        with short.simplify(db, episodes=200) as same:
            assert (len(listed(same)), figures(same)["agreement"]) == (3, 1)
        with short.simplify(new, max_rules=2, episodes=200) as shorter:
            # One line can put right only one of the two pairs of inputs that a default gets wrong.
            assert figures(shorter)["agreement"] == pytest.approx(0.75, abs=0.1)
            assert (len(listed(shorter)), shorter.verify().ok) == (2, True)


def test_a_short_policy_gets_no_longer_by_its_models_noise(db, new):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.random((2000, 3)), columns=["x", "y", "z"])
    log["dose"] = random.integers(2, size=2000)
    log["outcome"] = log["dose"] * np.sign(log["x"] - 0.5) + random.normal(size=2000)
    with fcqldb.fit(db, log, "dose", "outcome") as kb, kb.simplify(new) as short:
        assert 0 < len(listed(short)) <= len(listed(kb))
        assert figures(short)["agreement"] > 0.9


def test_the_same_run_gives_the_same_list(maze, new):
    with fcqldb.open(maze / "run.db") as kb:
        again = kb.simplify(new, max_rules=3, episodes=20)
    with again, fcqldb.open(maze / "short.db") as first:
        assert again.sql("SELECT * FROM rule_list").equals(first.sql("SELECT * FROM rule_list"))
        assert figures(again) == figures(first)


def test_a_list_holds_no_logged_row_even_in_its_free_pages(db, new):
    attributes = [Attribute("name", "category"), *X]
    visited = [(f"patient-{number}", number) for number in range(300)]
    with made(db, attributes, [0, 1], [("x > 100", [0, 1])], visited=visited) as kb:
        short = kb.simplify(new)
    with short:
        assert short.verify().ok
        for view in ("state_attributes", "simplification_examples"):
            assert short.sql(f"SELECT * FROM {view}").empty
    assert b"patient-" in db.read_bytes()
    assert b"patient-" not in new.read_bytes()
    assert sorted(db.parent.iterdir()) == [db, new]


def test_finish_adds_to_the_written_list_and_its_failure_leaves_no_file(db, new):
    def count(store):
        store.set_parameter("lines", len(store.database.rows("inspect/list_rules")))

    with tabled(db, X, [0, 1], {(0,): [0, 1], (1,): [1, 0]}) as kb:
        with pytest.raises(ZeroDivisionError):
            simplify(kb, new, finish=lambda _: 1 / 0)
        assert not new.exists()
        simplify(kb, new, finish=count)
    with fcqldb.open(new) as short:
        assert short.actor.policy.parameters == {"lines": 2}


def test_a_list_does_not_train(maze, cli):
    before = (maze / "short.db").read_bytes()
    result = cli("train", maze / "short.db", "--episodes", 1)
    assert (result.exit_code, "written by simplify" in result.stderr) == (1, True)
    with fcqldb.open(maze / "short.db") as short:
        assert short.summary()["steps"] == 0
    assert len((maze / "short.db").read_bytes()) == len(before)


def test_users_text_is_printed_as_text(db, new, cli):
    table = {("[red]\x1b[2J",): [0, 1], ("食べ物",): [1, 0], ("=1+1",): [1, 0]}
    tabled(db, [Attribute("{source}", "category")], ["no", "<b>"], table).close()
    assert "IF \"{source}\" = '[red]\\x1b[2J' THEN <b>" in cli("simplify", db, new).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "max_rules"),
        ({"max_rules": 10**6}, "at most 100"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"episodes": 1}, "episodes"),
        ({}, "no steps"),
    ],
)
def test_a_refusal_leaves_no_file(db, new, options, message):
    with made(db, X, [0, 1]) as kb, pytest.raises(fcqldb.Error, match=message):
        kb.simplify(new, **options)
    assert list(db.parent.iterdir()) == [db]


def test_an_environment_that_is_gone_is_named(db, new, cli):
    tabled(db, [Attribute("x", "number", "[0]")], [0], {(0,): [1]}, environment=("Gone-v0", {}))
    assert "--no-rollouts" in cli("simplify", db, new).stderr
    assert not new.exists()


def test_no_file_is_overwritten(db, new, cli):
    tabled(db, X, [0, 1], {(0,): [0, 1]}).close()
    new.write_text("mine")
    for target in (new, db):
        assert "exists" in cli("simplify", db, target).stderr
    assert new.read_text() == "mine"


def test_memory_is_refused(db, new, cli):
    fcqldb.Agent(db, history=1).close()
    for arguments in (["simplify", db, new], ["export", db, "--format", "sql"]):
        result = cli(*arguments)
        assert (result.exit_code, "has memory" in result.stderr) == (1, True)
