"""A policy's text is true as it is read, and a run that starts from it decides alike."""

import gzip
from pathlib import Path

import pytest

import fcqldb
from tests.support.follower import disagreements
from tests.support.policy_texts import check_text

FORMATS = Path(__file__).parents[1] / "formats"
MAZE = "fcqldb/FoodMaze-v0"


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        ("fcql", {}),
        ("q-learning", {}),
        ("q-learning", {"exploration": "epsilon-greedy"}),
        ("sga", {}),
    ],
)
def test_following_the_text_gives_the_action_of_every_learner(db, learner, settings):
    with fcqldb.Agent(db, MAZE, learner, **settings) as agent:
        agent.learn(steps=1200).forbid("up", "position = 12 AND down_1 = empty")
        check_text(agent, db.parent, MAZE)


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("1-fitted", MAZE),
        ("2-maze", MAZE),
        ("2-fcql", MAZE),
        ("2-pole", "CartPole-v1"),
        ("2-log", None),
    ],
)
def test_an_older_file_prints_as_the_scorecard_that_it_is(db, name, env):
    db.write_bytes(gzip.decompress((FORMATS / f"{name}.db.gz").read_bytes()))
    with fcqldb.open(db) as older:
        assert set(older.rules()["kind"]) <= {"default", "score", "table", "never", "caution"}
        check_text(older, db.parent, env)


def test_every_place_shows_the_one_text(db, cli):
    printed = cli("train", db, "--env", "CartPole-v1", "--steps", 600).stdout
    with fcqldb.open(db) as run:
        text = run.export("text")
        assert all(line in text for line in run.rules()["text"])
        assert text.splitlines()[-1].replace(">", "&gt;").replace("<", "&lt;") in run._repr_html_()
    assert printed.endswith(text)
    assert cli("features", db).stdout.startswith(text)
    assert cli("export", db, "--format", "text").stdout == text


def test_any_name_of_an_action_or_a_value_is_read_back(tmp_path):
    actions = [
        "a, b",
        "it's",
        "IF",
        "x: y",
        "#1",
        "two\nlines",
        "ACTION",
        "send gift",
        "NEVER",
        " é",
    ]
    words = ["'a, b'", "'it''s'", "'IF'", "'x: y'", "'#1'", "'two\nlines'", "'ACTION'", "send gift"]
    words += ["NEVER", "' é'"]
    lines = [f"IF \"the day\" = 'THEN #{i}' THEN {word}" for i, word in enumerate(words)]
    terms = [f"{word}: +1 IF size = {i}" for i, word in enumerate(words)]
    never = [f"NEVER {word} IF size = -{i + 1}" for i, word in enumerate(words)]
    text = "\n".join([*never, *lines, "ELSE the highest score:", *terms])
    for path in tmp_path / "first.db", tmp_path / "second.db":
        types = {"the day": "text", "size": "number"}
        with fcqldb.Live(path, actions, attributes=types, start=text) as live:
            for i, action in enumerate(actions):
                assert live.predict({"the day": f"THEN #{i}", "size": 0})[0] == action
                assert live.predict({"the day": "other", "size": i})[0] == action
                assert live.predict({"the day": f"THEN #{i}", "size": -i - 1})[0] != action
            text = live.export("text")


@pytest.mark.parametrize("first", ["Yes", "No", True])
def test_a_boolean_is_found_however_it_is_spelled(db, first):
    with fcqldb.Live(db, ["none", "gift"], start="IF vip = yes THEN gift\nELSE none") as live:
        live.decide({"vip": first})
        assert [live.predict({"vip": each})[0] for each in ("YES", "no")] == ["gift", "none"]


def shop(path, text, actions=("none", "coupon", "gift")):
    types = {"age": "number", "spent": "number", "visits": "number", "plan": "text"}
    return fcqldb.Live(path, list(actions), attributes=types, start=text)


def test_named_scores_ratios_and_missing_numbers(db):
    text = """\ufeff# The shop's rules\r
    let basket = spent / visits\r
    LET risk = 0.5 * age - 10
    if basket >= 0.07 and plan = plus then gift  # 7 / 100 is 0.07, though 0.07 * 100 is not 7
    ELSE IF age > 1000 THEN gift
    AVOID coupon IF risk + visits > 500
    else the highest score:
        coupon: 2 * risk - basket
        a missing number counts as age = 40
    """
    cases = [
        (10, 7, 100, "plus", "gift"), (10, 6, 100, "plus", "none"), (10, 7, 0, "plus", "none"),
        (30, 9, 1, "basic", "coupon"), (30, 11, 1, "basic", "none"), (30, 99, 0, "basic", "coupon"),
        (None, 19, 1, "basic", "coupon"), (None, 21, 1, "basic", "none"), (30, 0, 496, "x", "none"),
    ]  # fmt: skip
    rows = [dict(zip(("age", "spent", "visits", "plan"), case, strict=False)) for case in cases]
    expected = [case[-1] for case in cases]
    with shop(db, text) as live:
        module = {}
        exec(live.export("python"), module)
        assert [live.predict(row)[0] for row in rows] == expected
        assert live.predict(rows * 5)[0].tolist() == expected * 5
        assert list(map(module["predict"], rows)) == expected
        live.reward([each.key for each in live.decide(rows)], [0] * len(rows))
        chosen = live.sql(
            "SELECT action_name FROM sampled_choices JOIN actions USING (action_id) "
            "WHERE feature_id IS NULL ORDER BY tick"
        )
        assert chosen["action_name"].tolist() == expected
        assert disagreements(live, live.export("text")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nIF agee > 3 THEN gift\nELSE none", r"Line 2 .* Did you mean 'age'\?"),
        ("IF age > 3 THEN gifts\nELSE none", r"Line 1 .* Did you mean 'gift'\?"),
        ("IF age > 3 THEN gift\nELS none", r"Line 2 .* Did you mean 'ELSE'\?"),
        ("IF age > 3 gift\nELSE none", "Line 1 .* expected THEN"),
        ("IF age > 3 THEN gift", "needs a last line such as `ELSE none`"),
        ("IF age > 3 THEN gift ELSE none", "a line of its own"),
        ("rules.txt", "not the name of its file"),
        ("", "needs a last line"),
        ("ELSE none\nIF age > 3 THEN gift", "Line 2 .* follow the ELSE"),
        ("ELSE the higest score:", "Did you mean 'the highest score'"),
        ("ELSE the highest score:", "has no terms"),
        ("ELSE the highest score:\n gift: 2 * plan", "Line 2 .* plan is a category"),
        ("ELSE the highest score:\n gift: age * spent", "not multiplied"),
        ("ELSE the highest score:\n gift: age IF spent > 1", "weighs no attribute"),
        ("ELSE the highest score:\n gift: 1e99 * 1e99 * age", "too large"),
        ("ELSE the highest score:\n gift: age / 0", "divided by 0"),
        ("ELSE the action nearest to age", "no order"),
        ("IF plan = 'plus THEN gift\nELSE none", "Line 1 .* not closed"),
        ("IF age > 3 THEN ACTION\nELSE none", "own attributes are: none"),
        ("IF age + spent + visits > 3 THEN gift\nELSE none", "can be an action's score"),
        ("LET age = spent\nELSE none", "is taken"),
        ("IF age > 3 THEN gift\n" * 201 + "ELSE none", "Line 201 .* may have 200 lines"),
    ],
)
def test_an_error_names_the_line_and_the_nearest_word(db, text, message):
    with pytest.raises(fcqldb.Error, match=message):
        shop(db, text)
    shop(db, "ALWAYS none").close()
