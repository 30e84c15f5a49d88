"""No action is recommended where the log gives it no support."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import predict
from fcqldb.training.snapshot import Snapshot
from tests.support.decision_logs import dosing_log, rows


def untried_when_heavy():
    log = dosing_log(600)
    heavy = log["weight"] > 85
    log.loc[heavy, ["dose", "outcome"]] = "low", 0.0
    return log


NEW = pd.DataFrame({"weight": [70, 90, 70], "region": ["EU", "EU", "Mars"], "smoker": False})


@pytest.mark.parametrize("actions", [[0, 2, 3], ["b", "c", "a"], [0.5, 1.0, 2.5]])
def test_only_logged_actions_are_recommended_though_all_lose(db, actions):
    log = pd.DataFrame({"s": ["x", "y"] * 30, "a": actions * 20, "r": [-3, -1, -2] * 20})
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert set(knowledge.predict(log)[0]) == {actions[1]}
        assert list(knowledge.action_values({"s": "x"}).index) == sorted(actions)


def test_predict_falls_back_where_the_best_action_was_never_tried(db):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome") as knowledge:
        answers = predict(knowledge, NEW)
        assert list(answers["action"]) == list(knowledge.predict(NEW)[0]) == ["high", "low", "high"]
        assert list(answers["fallback"]) == [False, True, True]
        assert answers["note"][1].startswith("no support for high where weight > 8")
        assert answers["note"][2] == "nothing like region = Mars in the log"


def test_a_prohibition_outlives_a_caution_that_said_the_same(db, cli):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome") as knowledge:
        caution, rule = rows(knowledge, "SELECT feature_id, rule FROM cautions")[0]
    forbid = ("steer", db, "forbid", rule, "--action", "high")
    own = int(cli(*forbid).stdout.removeprefix("Made prohibition ").split(":")[0])
    assert f"Prohibition {own} already says that" in cli(*forbid).stderr
    choices = f"{caution} is a caution against high; {own} is a prohibition against high"
    assert choices in cli("steer", db, "lift", rule).stderr
    with fcqldb.fit(db, dosing_log(900, seed=1), "dose", "outcome", key="new") as knowledge:
        assert rows(knowledge, "SELECT feature_id FROM prohibitions") == [(own,)]
        assert knowledge.predict(NEW)[0][1] == "low"
        assert cli("steer", db, "lift", rule).exit_code == 0
    assert cli("verify", db).exit_code == 0


def cautions(knowledge):
    return set(rows(knowledge, "SELECT rule, action_name FROM cautions"))


def patients(seed, treatable, size=2000):
    """Treatment always helps, and is given at random to those who may have it."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame({"age": random.integers(18, 96, size), "score": random.random(size)})
    treated = treatable(log) & (random.random(size) < 0.5)
    return log.assign(a=np.where(treated, "treat", "wait"), r=treated + random.normal(size=size))


@pytest.mark.parametrize("limit", [80, 77, 92])
def test_a_gap_has_its_exact_threshold(db, limit):
    with fcqldb.fit(db, patients(limit, lambda log: log.age <= limit), "a", "r") as knowledge:
        assert cautions(knowledge) == {(f"age > {limit}", "treat")}


def test_a_gap_may_compare_two_attributes(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.integers(30, size=(2000, 2)), columns=["p", "q"])
    log = log.assign(a=np.where(log.p <= log.q, "left", "right"), r=random.normal(size=2000))
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert cautions(knowledge) == {("p > q", "left"), ("p <= q", "right")}


def logged(frame, actions):
    return frame.assign(a=actions, r=np.random.default_rng(1).normal(size=len(frame)))


def uniform(size, names="xyz", seed=0):
    values = np.random.default_rng(seed).random((size, len(names)))
    return pd.DataFrame(values.round(4), columns=list(names))


def any_of(allowed, seed=0):
    """For each row, a random one of the columns that are true."""
    return (allowed * np.random.default_rng(seed).random(allowed.shape)).idxmax(axis=1)


@pytest.mark.parametrize(
    ("logger", "expected"),
    [
        (
            lambda log: np.digitize(log.x, [0.3, 0.6]),
            {("x > 0.3", "0"), ("x <= 0.3", "1"), ("x > 0.6", "1"), ("x <= 0.6", "2")},
        ),
        (
            lambda log: (log.x + 0.7 * log.y > 1).astype(int),
            {("x + 0.7 * y > 1", "0"), ("x + 0.7 * y <= 1", "1")},
        ),
        (
            lambda log: ((log.x > 0.5) != (log.y > 0.5)).astype(int),
            {
                ("x <= 0.5 AND y > 0.5", "0"),
                ("x > 0.5 AND y <= 0.5", "0"),
                ("x <= 0.5 AND y <= 0.5", "1"),
                ("x > 0.5 AND y > 0.5", "1"),
            },
        ),
    ],
)
def test_a_fixed_logger_is_given_back_in_its_own_words(db, logger, expected):
    log = uniform(2000)
    with fcqldb.fit(db, logged(log, logger(log)), "a", "r", held_out=0) as knowledge:
        assert cautions(knowledge) == expected


def test_eligibility_is_found_whatever_the_names_and_the_order(tmp_path):
    random = np.random.default_rng(0)
    log = uniform(4000, "stuvwxyz").assign(
        age=random.integers(18, 90, 4000), region=random.choice(list("NESW"), 4000)
    )
    allowed = pd.DataFrame(
        {
            "loan": log.age.between(25, 70) & (log.region != "N"),
            "card": (log.age <= 75) | (log.region != "E"),
            "none": True,
        }
    )
    log = logged(log, any_of(allowed))
    renamed = log.replace({"a": {"loan": "z", "card": "y", "none": "a"}}).sample(
        frac=1, random_state=0
    )
    for frame, loan, card in ((log, "loan", "card"), (renamed, "z", "y")):
        with fcqldb.fit(tmp_path / f"{loan}.db", frame, "a", "r", held_out=0) as knowledge:
            assert cautions(knowledge) == {
                ("age <= 24", loan),
                ("age > 70", loan),
                ("region = N", loan),
                ("age > 75 AND region = E", card),
            }


def test_actions_share_a_gap_that_their_own_rows_are_too_few_to_show(db):
    random, products = np.random.default_rng(0), [f"p{number}" for number in range(40)]
    stocks = pd.DataFrame(random.integers(6, size=(1200, 40)), columns=products)
    allowed = (stocks > 0).assign(p0=True)  # One product is a download.
    log = logged(stocks.add_suffix("_stock"), any_of(allowed))
    with fcqldb.fit(db, log, "a", "r", held_out=0) as knowledge:
        assert cautions(knowledge) == {(f"{name}_stock <= 0", name) for name in products[1:]}


@pytest.mark.parametrize(("best", "count"), [("treat", 1), ("wait", 0)])
def test_an_intricate_gap_is_a_caution_only_if_the_policy_would_enter_it(db, best, count):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.choice(["p", "q"], (2000, 3)), columns=["x", "y", "z"])
    in_gap = (log == "p").all(axis=1)
    log["a"] = np.where(~in_gap & (random.random(2000) < 0.5), "treat", "wait")
    log["r"] = (log["a"] == best) + random.normal(size=2000)
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert list(knowledge.predict(log)[0]) == list(np.where(in_gap, "wait", best))
        assert len(cautions(knowledge)) == count


def test_hundreds_of_gaps_are_all_found(db):
    cells = pd.DataFrame(product(range(15), repeat=2), columns=["x", "y"])
    cells["a"] = (cells.x + cells.y) % 2
    log = pd.concat([cells] * 30).assign(r=lambda frame: frame["a"])
    with fcqldb.fit(db, log, "a", "r", held_out=0) as knowledge:
        assert list(knowledge.predict(cells)[0]) == list(cells["a"])


def test_a_row_that_did_not_allow_an_action_makes_no_gap(db):
    log = patients(0, lambda log: log.age.between(31, 80))
    log["offered"] = np.where(log.age > 80, "wait", "treat|wait")
    with fcqldb.fit(db, log, "a", "r", allowed="offered") as knowledge:
        assert cautions(knowledge) == {("age <= 30", "treat")}


def test_an_action_that_was_seldom_allowed_but_then_taken_has_support(db):
    log = patients(0, lambda log: log.age > 0).assign(offered="treat|wait")
    log.loc[:3, ["a", "offered"]] = "refer", "refer|wait"
    with fcqldb.fit(db, log, "a", "r", allowed="offered", held_out=0) as knowledge:
        assert not cautions(knowledge)


def test_customers_who_each_drew_one_action_leave_no_caution(db):
    customers = uniform(150).assign(customer_id=range(150))
    customers["a"] = np.random.default_rng(2).integers(2, size=150)
    log = pd.concat([customers] * 20)
    with fcqldb.fit(db, logged(log, log["a"]), "a", "r") as knowledge:
        assert not cautions(knowledge)


def test_a_few_stray_rows_do_not_hide_a_gap(db):
    log = patients(0, lambda log: log.age <= 70)
    log.loc[log.index[log.age == 85][:2], "a"] = "treat"
    with fcqldb.fit(db, log, "a", "r", held_out=0) as knowledge:
        assert cautions(knowledge) == {("age > 70", "treat")}


def test_a_rare_action_is_forbidden_only_where_it_is_absent(db):
    log = patients(0, lambda log: (log.age <= 40) | (log.age <= 70) & (log.index % 20 == 0), 8000)
    with fcqldb.fit(db, log, "a", "r", held_out=0) as knowledge:
        ages = pd.DataFrame({"age": [30, 55, 75], "score": 0.5})
        assert list(knowledge.predict(ages)[0]) == ["treat", "treat", "wait"]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_logger_leaves_no_caution(db, seed):
    log = patients(seed, lambda log: log.age > 0).assign(shop=lambda log: log.index % 400)
    with fcqldb.fit(db, log.astype({"shop": str}), "a", "r") as knowledge:
        assert not cautions(knowledge)


def test_each_action_has_its_own_gap_and_a_full_board_keeps_an_action(db):
    random, squares = np.random.default_rng(0), ["p", "q", "s", "t"]
    boards = pd.DataFrame(product(["free", "x", "o"], repeat=4), columns=squares)
    playable = boards[(boards == "free").any(axis=1)]
    # No logged board has only one free square.
    log = boards[(boards == "free").sum(axis=1) > 1].sample(2000, replace=True, random_state=0)
    moves = ((log == "free") * random.random(log.shape)).idxmax(axis=1)
    with fcqldb.fit(db, log.assign(a=moves, r=random.normal(size=2000)), "a", "r") as knowledge:
        forbidding = rows(knowledge, "SELECT rule, action FROM cautions")
        assert sum(rule == f"{action} != free" for rule, action in forbidding) == 3
        policy = Snapshot.of(knowledge).policy
        for board in playable.itertuples(index=False):
            free = "".join(str(int(square == "free")) for square in board)
            assert (policy.allowed(tuple(board), None) or "1111") == free
        assert len(knowledge.predict(boards)[0]) == 81


def test_a_caution_lifts_only_where_a_later_log_gives_support(db):
    def add(seed, limit):
        log = patients(seed, lambda log: log.age <= limit)
        with fcqldb.fit(db, log, "a", "r", key="new") as knowledge:
            return rows(knowledge, "SELECT feature_id, rule FROM cautions")

    first = add(0, 70)
    assert add(1, 70) == first
    assert [rule for _, rule in first + add(2, 85)] == ["age > 70", "age > 85"]
    assert add(3, 100) == []


def test_a_caution_is_made_under_a_prohibition_and_outlives_it(db, cli):
    fcqldb.fit(db, patients(0, lambda log: log.age > 0).query("age <= 80"), "a", "r").close()
    assert cli("steer", db, "forbid", "age > 75", "--action", "treat").exit_code == 0
    fcqldb.fit(db, patients(1, lambda log: log.age <= 80), "a", "r", key="new").close()
    assert cli("steer", db, "lift", "age > 75").exit_code == 0
    with fcqldb.open(db) as knowledge:
        assert cautions(knowledge) == {("age > 80", "treat")}


def test_estimated_propensities_follow_the_logger(db):
    random = np.random.default_rng(0)
    x = random.integers(10, size=4000)
    chances = np.where(x > 6, 0.8, 0.2)
    taken = random.random(4000) < chances
    log = pd.DataFrame({"x": x, "a": taken.astype(int), "r": taken + random.normal(size=4000)})
    with fcqldb.fit(db, log, "a", "r", held_out=0.5) as knowledge:
        ((size,),) = rows(knowledge, "SELECT effective_sample_size FROM policy_estimates")
    # Weights of 1 / p leave n / mean(1 / p). One propensity for all would leave 0.38 n.
    assert size == pytest.approx(4000 / np.mean(1 / chances), rel=0.12)


def test_caution_can_be_turned_off(db):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome", min_support=0) as knowledge:
        assert knowledge.predict(NEW)[0][1] == "high"


def test_one_lucky_row_is_no_support(db):
    log = dosing_log()
    log.loc[0, ["dose", "outcome"]] = "double", 9.0
    with fcqldb.fit(db, log, "dose", "outcome", held_out=0) as knowledge:
        assert "double" not in knowledge.predict(log)[0]
        assert rows(knowledge, "SELECT rule, rows, action_rows FROM cautions") == [("TRUE", 300, 1)]


@pytest.mark.parametrize("seed", range(5))
def test_every_state_keeps_an_action_and_a_fixed_logger_is_followed(db, seed):
    random = np.random.default_rng(seed)
    cells = pd.DataFrame(product([1, 2, 3, np.nan], ["p", "q", None]), columns=["x", "y"])
    cells["a"] = random.integers(4, size=len(cells))
    log = cells.sample(900, replace=True, random_state=seed).assign(r=random.normal(size=900))
    strange = pd.DataFrame(product([-9, 1.5, 9, None], ["p", "new", None]), columns=["x", "y"])
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert list(knowledge.predict(cells)[0]) == list(cells["a"])
        assert set(knowledge.predict(strange)[0]) <= set(cells["a"])


def test_many_small_categories_that_each_saw_one_action(db):
    shops = pd.DataFrame({"shop": [f"s{n}" for n in range(150)], "a": np.arange(150) % 2})
    log = pd.concat([shops] * 6).assign(r=lambda frame: frame["a"])
    with fcqldb.fit(db, log, "a", "r", attributes="shop", held_out=0) as knowledge:
        assert list(knowledge.predict(shops)[0]) == list(shops["a"])
        assert rows(knowledge, "SELECT rows, action_rows FROM cautions") == [(450, 0)] * 2


def test_the_commands_report_the_fit_and_the_fallbacks(db, tmp_path, cli):
    untried_when_heavy().to_csv(tmp_path / "log.csv")
    NEW.assign(case=["a", "b", "c"]).to_csv(tmp_path / "new.csv", sep=";", index=False)
    fitted = cli("fit", db, tmp_path / "log.csv", "--action", "dose", "--reward", "outcome")
    for text in ("600 rows, 120 of them held out", "ignored: no name", "smoker", "Verdict: better"):
        assert text in fitted.stdout
    result = cli("predict", db, tmp_path / "new.csv", "--keep", "case", "--format", "json")
    answers = [(a["row"], a["case"], a["action"], a["fallback"]) for a in json.loads(result.stdout)]
    assert answers == [(2, "a", "high", False), (3, "b", "low", True), (4, "c", "high", True)]
    assert "2 of 3 rows fall back" in result.stderr

    (tmp_path / "new.csv").write_text("weight,region,smoker\nheavy,EU,true\n")
    result = cli("predict", db, tmp_path / "new.csv")
    assert result.exit_code == 1
    assert "row 2, column 'weight': 'heavy' is not a number" in result.stderr
