"""Which runs sample by default, and what `predict` and `explain` say that they doubt."""

import json
from random import Random

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import predict
from fcqldb.spaces.attributes import Attribute
from fcqldb.training import doubts
from tests.store.test_formats import unpack
from tests.support.made_policies import made

X = [Attribute("x", "number")]


def coin(db):
    """It takes a and b equally often."""
    return made(db, X, "abc", [("TRUE", [1, 1, 0])], drawing={})


@pytest.mark.parametrize(
    ("name", "sampled"),
    [("log", 0), ("list", 0), ("memory", 0), ("fcql", 1), ("q-learning", 1), ("sga", 1)],
)
def test_a_released_file_ships_the_way_that_was_measured(db, name, sampled):
    with fcqldb.open(unpack(db, 1, name)) as knowledge:
        assert knowledge.sql("SELECT sampled FROM published_policy").iloc[0, 0] == sampled
        assert json.loads(knowledge.export("json"))["sampled"] == sampled


def test_a_released_log_gives_its_best_dose_also_once_it_is_steered(db, cli):
    rows = pd.DataFrame({"age": [50] * 5000, "city": "Lyon", "branch": "1"})
    with fcqldb.open(unpack(db, 1, "log")) as knowledge:
        assert set(knowledge.predict(rows)[0]) == {"high"}
        assert knowledge.explain(rows.iloc[0]).probabilities.to_dict() == {"high": 1, "low": 0}
    assert cli("steer", db, "pin", "age > 30").exit_code == 0
    with fcqldb.open(db) as knowledge:
        assert not json.loads(knowledge.export("json"))["sampled"]


def test_single_decisions_are_greedy_from_the_first_step(db):
    with fcqldb.Agent(db, "fcqldb/Multiplexer-v0") as agent:
        for steps in (0, 5, 300):
            assert set(agent.learn(steps=steps).evaluate(2)["policy"]) == {"greedy"}


def test_a_way_of_choosing_can_be_forced(db):
    rows, module = {"x": [0] * 200}, {}
    with coin(db) as knowledge:
        assert set(knowledge.predict(rows)[0]) == {"a", "b"}
        assert set(knowledge.predict(rows, deterministic=True)[0]) == {"a"}
        exec(knowledge.export("python"), module)
        assert {module["predict"]({"x": 0}) for _ in range(200)} == {"a", "b"}
        assert {module["predict"]({"x": 0}, deterministic=True) for _ in range(200)} == {"a"}
    with made(db.with_name("greedy.db"), X, "abc", [("TRUE", [1, 1, 0])]) as knowledge:
        assert set(knowledge.predict(rows)[0]) == {"a"}
        assert set(knowledge.predict(rows, deterministic=False)[0]) == {"a", "b"}


def test_each_opening_draws_afresh_unless_it_is_asked_not_to(db):
    def drawn(**options):
        with fcqldb.open(db) as knowledge:
            return "".join(knowledge.predict({"x": [0] * 60}, **options)[0])

    coin(db).close()
    assert drawn() != drawn()
    assert drawn(deterministic=False) == drawn(deterministic=False)
    assert drawn(generator=np.random.default_rng(1)) == drawn(generator=np.random.default_rng(1))
    with pytest.raises(fcqldb.Error, match="generator= must be"):
        drawn(generator=1)


def test_the_commands_sample_unless_greedy(db, cli, tmp_path):
    def answers(*options):
        return json.loads(cli("predict", db, rows, "--format", "json", *options).stdout)

    coin(db).close()
    rows, draws = tmp_path / "rows.csv", Random(3)
    rows.write_text("x\n" + "1\n" * 60)
    expected = [("ab"[draws.random() >= 0.5], 0.5) for _ in range(60)]
    assert [(row["action"], row["probability"]) for row in answers("--seed", 3)] == expected
    assert answers() != answers()
    assert {row["action"] for row in answers("--greedy")} == {"a"}
    assert "random()" in cli("export", db).stdout
    assert "random()" not in cli("export", db, "--greedy").stdout


def test_evaluate_says_which_policy_earned_a_return(db, cli):
    with fcqldb.Agent(db, learner="q-learning") as agent:
        played = agent.learn(steps=50).evaluate(3)
        assert set(played["policy"]) == {"sampled"}
        assert set(agent.evaluate(1, deterministic=True)["policy"]) == {"greedy"}
    rows = json.loads(cli("evaluate", db, "--episodes", 3, "--format", "json").stdout)
    (published,) = [row for row in rows if row["published"]]
    assert published["policy"] == "sampled"
    assert published["mean_return"] == pytest.approx(played["total_reward"].mean())


@pytest.mark.parametrize("sampled_values", [4, 10_000])
def test_a_value_that_training_never_came_near_is_flagged(db, monkeypatch, sampled_values):
    monkeypatch.setattr(doubts, "_SAMPLED_VALUES", sampled_values)
    attributes = [*X, Attribute("kind", "category")]
    visited = [(i % 7 + i / 100, "usual") for i in range(60)]
    visited[11], visited[13] = (100, "rare"), (None, "usual")
    cases = [
        (3, "usual", []), (109, "rare", []), (-9, "usual", []), (None, "usual", []),
        (111, "usual", ["x = 111"]), (3, None, ["kind IS MISSING"]),
        (-11, "new", ["x = -11", "kind = new"]),
    ]  # fmt: skip
    frame = pd.DataFrame([case[:2] for case in cases], columns=["x", "kind"], dtype=object)
    expected = [[f"nothing like {text} in training" for text in case[2]] for case in cases]
    with made(db, attributes, "ab", [("TRUE", [0, 1])], visited=visited) as knowledge:
        answers = predict(knowledge, frame)
        assert answers["note"].fillna("").tolist() == list(map("; ".join, expected))
        assert answers["fallback"].tolist() == list(map(bool, expected))
        for row, notes in zip(frame.to_dict("records"), expected, strict=True):
            found = knowledge.explain(row)
            assert list(found.notes) == notes
            assert all(note in found.headline for note in notes)
        with knowledge.at_tick(11) as past:
            assert predict(past, frame)["note"][1].endswith("kind = rare in training")


def test_a_tie_is_noted_only_among_the_best_allowed_actions(db):
    features = [("x = 1", [1, 1, 0]), ("x = 2", [0, 0, 1]), ("x = 3", [1, 1, 0])]
    with made(db, X, "abc", features, prohibitions=[("x = 3", 0)]) as knowledge:
        answers = predict(knowledge, pd.DataFrame({"x": range(4)}))
        notes = ["a tie between a, b and c", "a tie between a and b", "", ""]
        assert answers["note"].fillna("").tolist() == notes
        assert not answers["fallback"].any()
        assert knowledge.explain({"x": 1}, action_mask=[1, 0, 1]).notes == ()


def test_a_greedy_fitted_policy_can_be_made_to_explore_as_its_draft_did(db):
    with fcqldb.Agent(db, "fcqldb/Multiplexer-v0") as agent:
        rows = np.zeros((2000, 11), int)
        agent.learn(steps=100).pin("a0 = 1")
        assert agent.explain(rows[0]).notes == ()
        assert len(set(agent.predict(rows)[0])) == 1
        assert len(set(agent.predict(rows, deterministic=False)[0])) == 2
