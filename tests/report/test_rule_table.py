"""The report's table of rules: sorting, filtering, and what an opened rule shows."""

from contextlib import closing

import pytest

import fcqldb
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.writer import Store
from tests.support.made_policies import made

ROWS = "#rules > table > tbody:visible"


def column(page, heading):
    place = page.locator("#rules > table > thead th").all_inner_texts().index(heading) + 1
    return page.locator(f"{ROWS} > tr:first-child > td:nth-child({place})").all_inner_texts()


def sort(page, heading):
    page.locator("#rules > table > thead").get_by_text(heading).click()


def found(page, text):
    page.fill("[type=search]", text)
    return column(page, "Id")


@pytest.fixture
def thresholds(db):
    """Action 1 gains more with each higher threshold, which 4, 3, 2, 1 and 1 of 4 steps pass."""
    gains = {10: 1200, 0.3: 9, -2: 0.5, 9: 30, 0.25: 2}
    features = [(f"x > {cut}", [0, gain]) for cut, gain in gains.items()]
    visited = [(0,), (0.28,), (5,), (11,)]
    with made(db, [Attribute("x", "number")], [0, 1], features, visited=visited) as knowledge:
        yield knowledge


@pytest.fixture(scope="module")
def removed(maze):
    return maze.sql("SELECT * FROM feature_lives WHERE NOT live AND gain_ratio > 0").iloc[0]


def test_the_table_says_that_it_is_ranked(thresholds, show):
    page = show(thresholds)
    assert "ranked by importance" in page.inner_text("#rules")
    assert column(page, "Line") == ["1", "2", "3", "4", "5", "6"]
    assert column(page, "Rule")[0] == "ALWAYS the highest score:"
    assert column(page, "Share") == ["", "25%", "25%", "50%", "75%", "100%"]
    assert column(page, "Importance") == ["", "300", "7.5", "4.5", "1.5", "0.5"]


def test_numbers_sort_as_numbers_also_inside_rules(thresholds, show):
    page = show(thresholds)
    sort(page, "Effect")
    assert column(page, "Effect") == ["0.5", "2", "9", "30", "1,200", ""]
    sort(page, "Effect")
    assert column(page, "Effect") == ["1,200", "30", "9", "2", "0.5", ""]
    sort(page, "Rule")
    gains = [text.split()[1] for text in column(page, "Rule") if " IF " in text]
    assert gains == ["+0.5", "+2", "+9", "+30", "+1200"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [(" X >  0.3 ", ["#2"]), ("x>0.", ["#2", "#5"]), ("#4", ["#4"]), ("4 ", ["#4"]), ("#9", [])],
)
def test_the_filter_takes_stray_spaces_and_ids(thresholds, show, text, ids):
    page = show(thresholds)
    assert found(page, text) == ids
    assert f"matches {len(ids) or 'none'} of the 6 rules" in page.inner_text("#found")
    assert len(found(page, " ")) == 6
    assert page.locator("#found").is_hidden()


def test_a_removed_rule_is_found_with_its_evidence(maze, removed, show):
    page, name = show(maze), f"#{removed['feature_id']}"
    assert name not in column(page, "Id")
    assert name in found(page, removed["rule"])
    assert found(page, name) == [name]
    assert "Counts at birth" not in page.inner_text(ROWS)
    page.click(f"{ROWS} button")
    evidence = page.inner_text(ROWS)
    assert f"Removed in episode {removed['removed_episode']:.0f}: " in evidence
    assert removed["removal_reason"] in evidence
    counts = maze.sql(
        "SELECT class, matched, total FROM event_class_counts WHERE event_id = ?",
        [int(removed["birth_event_id"])],
    )
    assert len(counts) > 1
    assert all(f"{c:g}\t{m}\t{t}" in evidence for c, m, t in counts.itertuples(index=False))
    found(page, "")
    page.check("[type=checkbox]")
    assert len(set(column(page, "Id")) - {""}) == len(maze.sql("SELECT * FROM feature_lives"))


def test_an_opened_rule_shows_its_parent_and_its_history(maze, show):
    child = maze.sql("SELECT * FROM feature_lives WHERE parent_id NOTNULL ORDER BY live DESC").iloc[
        0
    ]
    history = maze.sql(
        "SELECT * FROM feature_value_history WHERE feature_id = ? ORDER BY tick",
        [int(child["feature_id"])],
    ).dropna(subset="value")
    page = show(maze)
    found(page, f"#{child['feature_id']}")
    page.click(f"{ROWS} button")
    action = history.iloc[0]["action_name"]
    values = history.query("action_name == @action")["value"]
    row = page.locator(f"{ROWS} .history tr", has=page.get_by_text(action, exact=True))
    assert len(values) > 1
    assert row.locator(".number").all_inner_texts() == [f"{v:.4g}" for v in values.iloc[[0, -1]]]
    assert row.locator(".spark .line").bounding_box()["width"] > 50

    parent = f"#{child['parent_id']:.0f}"
    assert f"Its parent is {parent} " in page.inner_text(ROWS)
    page.get_by_role("link", name=parent, exact=True).first.click()
    assert page.locator(f"tbody:has(#feature-{parent[1:]}) > .evidence").is_visible()


def test_a_family_is_one_row_with_the_evidence_of_each_member(db, show):
    sides = [Attribute(f"{side}_1", "number") for side in ("left", "right")]
    features = [("left_1 > 0", [4, 0]), ("right_1 > 0", [0, 4])]
    made(db, sides, ["left", "right"], features, visited=[(0, 1), (1, 0)], drawing={}).close()
    with closing(Database(db, write=True)) as database, database.transaction():
        store = Store(database)
        members = dict(enumerate(store.policy.features.values()))
        with store.between_steps():
            for action, member in members.items():
                store.set_f(member, action, 5.0)
            store.set_family("ACTION_1 > 0", members, 5.0)
        store.flush()
    with fcqldb.open(db) as knowledge:
        page = show(knowledge)
    for text in ("right_1 > 0", "#2", "action_1"):
        found(page, text)
        assert column(page, "Line") == ["2"]
    page.click(f"{ROWS} button")
    assert page.locator(".member h3").all_inner_texts() == ["For left", "For right"]
    assert page.locator("#feature-2 .history td.number").all_inner_texts() == ["4", "5"]


def test_scores_and_classes_are_explained_for_the_learner(maze, fit, show):
    assert "Class. The reward that a state" in show(maze).inner_text("#terms")
    terms = show(fit).inner_text("#terms")
    assert all(word in terms for word in ["Score.", "nats", "(under)", "(near)", "(over)"])
