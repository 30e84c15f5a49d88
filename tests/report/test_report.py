"""What the HTML report says, as real Chromium shows it."""

import sqlite3
from contextlib import closing
from random import Random

import pandas as pd
import pytest

import fcqldb
from fcqldb.report.axes import Axis
from fcqldb.spaces.attributes import Attribute
from tests.report.reading import advice, exported, figures
from tests.support.decision_logs import dosing_log
from tests.support.made_policies import made

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "{{ 7 * 7 }}",
    "[red]=1+1",
    "食べ物 &amp;",
]


def sections(page):
    return page.locator("section").evaluate_all("all => all.map(section => section.id)")


def test_a_run_opens_with_the_answer(maze, show):
    page = show(maze)
    assert sections(page)[:3] == ["advice", "score", "limits"]
    assert advice(page) == exported(maze)
    assert advice(page)[0][0] == "NEVER up IF up_1 = enemy"
    assert "the highest of its terms" in page.inner_text("#guide")
    mean = maze.sql("SELECT total_reward FROM episodes")["total_reward"].mean()
    assert figures(page, "#score") == {"Return, last 90 episodes": f"{mean:.4g}"}
    assert "It draws its actions" in page.inner_text("#limits")
    assert "Earned while learning" in page.inner_text("#score")
    assert f"steered after step {maze.summary()['steps']:,}" in page.inner_text("#limits")


def test_the_page_shows_the_run(maze, show):
    page = show(maze)
    lives = maze.sql("SELECT live FROM feature_lives WHERE role = 'value'")["live"]
    assert page.locator("#timeline .live").count() == lives.sum() > 3
    assert page.locator("#timeline .removed").count() == (lives == 0).sum() > 0
    first_two = maze.sql("SELECT total_reward FROM episodes LIMIT 2")["total_reward"].mean()
    assert page.locator("#curve title").first.text_content() == f"Episodes 1 to 2: {first_two:g}"
    assert page.locator("#curve .line").bounding_box()["width"] > 300
    facts = page.inner_text("#facts")
    assert "delay\t20" in facts
    assert f"SQLite {sqlite3.sqlite_version}" in facts


@pytest.mark.parametrize("count", [1, 60, 61, 119, 121, 601, 659])
@pytest.mark.parametrize("curve", ["read_curve", "read_reward_curve"])
def test_the_last_point_of_a_curve_is_no_stub(db, curve, count):
    with made(db, [Attribute("x", "number")], [0, 1], visited=[(1,)] * (7 + count)) as knowledge:
        blocks = knowledge.database.rows(f"report/{curve}", after=7, count=count, points=60)
    sizes = [block.last - block.first + 1 for block in blocks]
    assert (blocks[0].first, sum(sizes)) == (8, count)
    assert min(count, 30) <= len(sizes) <= 60
    assert max(sizes) - 1 <= min(sizes) >= count / 60


def test_a_fit_opens_with_its_verdict(fit, show):
    page, estimate = show(fit), fit.sql("SELECT * FROM policy_estimates").iloc[0]
    assert sections(page)[:3] == ["verdict", "advice", "limits"]
    assert page.inner_text("#verdict h2") == "Verdict: better than the logging policy."
    shown = figures(page, "#verdict")
    assert shown["This policy"] == f"{estimate['policy_value']:.4g}"
    assert shown["The logging policy"] == f"{estimate['logging_value']:.4g}"
    assert shown["Gain over always taking high"] == f"{estimate['targeting_gain']:.4g}"
    assert estimate["remarks"] in page.inner_text("#verdict")
    assert advice(page) == exported(fit)
    assert "too little about high where weight > 8" in page.inner_text("#limits")
    weights = fit.sql("""
        SELECT value FROM steps JOIN state_attributes USING (state_id)
        WHERE attribute = 'weight' AND NOT held_out
    """)["value"]
    assert f"weight ran from {weights.min():g} to {weights.max():g}" in page.inner_text("#limits")
    assert "It draws its actions" not in page.inner_text("#limits")
    assert not {"curve", "score"} & set(sections(page))


@pytest.mark.parametrize("name", ["fit", "rule_list"])
def test_each_rule_has_its_contrast(name, request, show):
    knowledge = request.getfixturevalue(name)
    page = show(knowledge)
    contrasts = knowledge.sql("SELECT * FROM contrasts JOIN rules USING (feature_id, action_name)")
    assert set(contrasts["action_name"]) == {"low", "high"}
    for row in contrasts.itertuples():
        gain = f"{row.action_name} gains {row.held_out_difference:.4g} over {row.against_name}"
        assert gain in page.inner_text(f"#advice li[value='{row.position}']")
        page.click(f"#advice li[value='{row.position}'] > a")
        evidence = page.inner_text(f"#line-{row.position} > .evidence")
        assert f"{row.difference:.4g}\t{row.ci95_low:.4g} to {row.ci95_high:.4g}" in evidence


def test_an_estimate_of_an_earlier_policy_is_marked(fit, db, cli, show):
    assert "no longer" not in show(fit).inner_text("main")
    fit.backup(db)
    assert cli("steer", db, "forbid", "region = EU", "--action", "high").exit_code == 0
    with fcqldb.open(db) as steered:
        page = show(steered)
    assert page.inner_text("#verdict h2").startswith("Verdict for an earlier policy: better")
    assert "no longer describes the policy on this page" in page.inner_text("#verdict")
    assert "This policy" not in figures(page, "#verdict")
    assert "rows there" not in page.inner_text("#advice")
    assert "before the policy changed" in page.text_content("#rules")


def test_a_test_that_shows_nothing_says_so(db, show):
    log = pd.DataFrame({"arm": ["a", "b"] * 200, "sold": [0, 0, 1, 1] * 100})
    log.loc[1, "sold"], log["plan"] = 1, ["basic"] * 200 + ["gold"] * 200
    with fcqldb.fit(db, log, action="arm", reward="sold") as fitted:
        page = show(fitted)
    assert page.inner_text("#verdict h2") == "Verdict: too little evidence of any gain."
    assert "targeting adds nothing" in page.inner_text("#verdict")
    assert (
        "held-out rows do not show that the action beats the next best in line 1."
        in page.inner_text("#limits")
    )


def test_a_fit_shows_its_notes(db, show):
    log = dosing_log()
    log.loc[3, "region"] = "eu"
    with pytest.warns(fcqldb.logs.LogWarning):
        fitted = fcqldb.fit(db, log, action="dose", reward="outcome", held_out=0)
    with fitted:
        page, notes = show(fitted), fitted.sql("SELECT note FROM log_notes")["note"]
    assert len(notes) > 0
    assert all(note in page.inner_text("#limits") for note in notes)
    assert "too little evidence" in page.inner_text("#verdict h2")


def test_what_a_log_earned_is_not_counted_as_learning(tmp_path, show):
    with fcqldb.Agent(tmp_path / "old.db", learner="q-learning", max_steps=10) as old:
        old.learn(episodes=30)
    fcqldb.fit(tmp_path / "new.db", tmp_path / "old.db").close()
    with fcqldb.Agent(tmp_path / "new.db", "fcqldb/FoodMaze-v0") as agent:
        page = show(agent.learn(episodes=34))
        mean = agent.sql("SELECT avg(total_reward) FROM episodes WHERE episode > 30").iloc[0, 0]
    assert figures(page, "#score")["Return, last 4 episodes"] == f"{mean:.4g}"
    assert page.locator("#curve title").first.text_content().startswith("Episodes 31 to 31")


def test_a_rule_list_opens_with_the_list(rule_list, show):
    page = show(rule_list)
    assert advice(page) == exported(rule_list)
    assert page.inner_text("#verdict h2") == "Verdict: better than the logging policy."
    assert "Agreement with fit.db" in page.inner_text("#score")
    assert "curve" not in sections(page)


def test_a_sum_is_shown_whole_and_a_long_table_is_cut(db, show):
    features = [(f"x = {value}", [0, 1 + value]) for value in range(30)]
    table = {(value,): [1, 0] for value in range(100, 125)}
    visited = [(1,), (100,)]
    with made(
        db, [Attribute("x", "number")], [0, 1], features, table=table, visited=visited
    ) as run:
        page, whole = show(run), exported(run)
    assert advice(page) == whole[:-5]
    assert "cut short here, by 5 lines" in page.inner_text("#advice")
    assert page.inner_text("#guide").endswith("score is the sum of its terms that hold.")


def test_the_share_that_no_rule_covers(db, show):
    """The prohibition holds where x is 0, but covers nothing."""
    features, visited = [("x > 1", [0, 1]), ("x > 2", [1, 0])], [(0,), (0,), (1,), (2,), (3,)]
    banned = [("x = 0", 0)]
    with made(
        db, [Attribute("x", "number")], [0, 1], features, prohibitions=banned, visited=visited
    ) as run:
        assert "No rule covers 60% of its decisions" in show(run).inner_text("#limits")


def test_a_starting_policy_is_text_and_is_cut(db, show):
    start = f"IF up_1 = food THEN up\nELSE down  # {HOSTILE[0]}\n" + "# and so on\n" * 500
    with fcqldb.Agent(db, start=start) as agent:
        page = show(agent.learn(steps=10))
        assert advice(page) == exported(agent)
    assert page.inner_text("#start pre") == start[:4000]
    assert f"all {len(start):,} characters" in page.inner_text("#start")
    assert "and so on" not in page.inner_text("#facts")
    assert "each line narrows the choice" in page.inner_text("#guide")


def test_the_ranges_are_of_the_numbers_that_rules_use(db, show):
    attributes = [Attribute(name, "number") for name in ("a", "b", "unused")]
    visited = [(1, -2.5, 0), (3, None, 9), (2, 7, 4)]
    with made(db, attributes, [0, 1], [("a - b > 1", [0, 1])], visited=visited) as knowledge:
        limits = show(knowledge).inner_text("#limits")
    assert "a ran from 1 to 3; b ran from -2.5 to 7." in limits


def test_the_past(maze, show):
    with maze.as_of(episode=30) as past:
        page = show(past)
        assert advice(page) == exported(past)
    assert "after episode 30" in page.inner_text("header")
    assert "NEVER" not in page.inner_text("main")


def test_users_text_stays_text(tmp_path, show):
    random = Random(0)
    log = pd.DataFrame({name: random.choices(HOSTILE[:2], k=300) for name in HOSTILE})
    log["did"] = random.choices(HOSTILE[:2], k=300)
    log["got"] = 1.0 * (log["did"] == log[HOSTILE[0]])
    path = tmp_path / "&lt; 'run'.db"
    with fcqldb.fit(path, log, action="did", reward="got") as fitted:
        page = show(fitted)
        assert page.inner_text("h1") == path.name
        assert all(text in page.inner_text("#log") for text in HOSTILE)
        assert advice(page) == exported(fitted)
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        page.fill("[type=search]", HOSTILE[1])
        assert page.locator("#rules > table > tbody:visible").count() > 0
        with fitted.simplify(tmp_path / "short.db") as short:
            assert advice(show(short)) == exported(short)
    assert all(text in page.inner_text("#advice") for text in HOSTILE[:2])


def test_a_run_with_nothing_in_it(db, show):
    with made(db, [Attribute("x", "number")], [0, 1]) as knowledge:
        assert "Nothing has been learned" in show(knowledge).inner_text("#advice")


def test_nothing_is_overwritten_unasked(db, cli):
    made(db, [Attribute("x", "number")], [0, 1], visited=[(1,)]).close()
    page = db.with_suffix(".html")
    page.write_text("mine")
    assert "exists" in cli("report", db).stderr
    assert page.read_text() == "mine"
    assert "must end in .html" in cli("report", db, db, "--overwrite").stderr
    assert "does not exist" in cli("report", db, db.parent / "no" / "page.html").stderr
    assert cli("report", db, "--overwrite").exit_code == 0
    assert "Learning curve" in page.read_text("utf-8")
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("SELECT count(*) FROM steps").fetchone() == (1,)


def test_axes_have_round_ticks():
    assert Axis([0, 2000]).ticks == [0, 500, 1000, 1500, 2000]
    assert Axis([0, 2], whole=True).ticks == [0, 1, 2]
    assert Axis([-1, 3]).down(2) == 25
    assert Axis([1e100, 1e100]).along(1e100) == 0


def test_a_report_never_replaces_its_run(tmp_path, cli):
    path = tmp_path / "run.html"
    fcqldb.Agent(path, learner="fcql").close()
    assert "the run's own file" in cli("report", path, "--overwrite").stderr
    assert path.read_bytes().startswith(b"SQLite")
