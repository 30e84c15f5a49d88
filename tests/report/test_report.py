"""The HTML report, as real Chromium shows it."""

import shutil
import sqlite3
from contextlib import closing
from random import Random

import pandas as pd
import pytest

import fcqldb
from fcqldb.report.axes import Axis
from fcqldb.spaces.attributes import Attribute
from tests.support.made_policies import made

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "{{ 7 * 7 }}",
    "[red]=1+1",
    "食べ物 &amp;",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report offline. Any other request, dialog or error fails the test."""
    page, trouble = browser.new_page(offline=True), []
    page.on("request", lambda r: r.url.endswith("/page.html") or trouble.append(r.url))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))

    def opened(knowledge):
        page.goto(knowledge.report(tmp_path / "page.html", overwrite=True).as_uri())
        return page

    yield opened
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "maze.db"
    with fcqldb.Agent(path, learner="fcql", delay=20) as agent:
        agent.learn(episodes=90).forbid("up", "up_1 = enemy")
    with fcqldb.open(path) as knowledge:
        yield knowledge


def column(page, number):
    cells = page.locator(f".sortable > tbody > tr:visible > td:nth-child({number})")
    return cells.evaluate_all("cells => cells.map(cell => cell.dataset.value)")


def test_the_page_shows_the_run(maze, show):
    page = show(maze)
    lives = maze.sql("SELECT live FROM feature_lives WHERE role = 'value'")["live"]
    assert column(page, 2) == maze.features()["rule"].tolist()
    assert page.locator("#timeline .live").count() == lives.sum() > 3
    assert page.locator("#timeline .removed").count() == (lives == 0).sum()
    assert page.locator("#lineage li").count() == len(lives)
    first_two = maze.sql("SELECT total_reward FROM episodes LIMIT 2")["total_reward"].mean()
    assert page.locator("#curve title").first.text_content() == f"Episodes 1 to 2: {first_two:g}"
    assert page.locator("#curve .line").bounding_box()["width"] > 300
    assert "up_1 = enemy" in page.inner_text("#prohibitions")
    facts = page.inner_text("#facts")
    assert "delay\t20" in facts
    assert f"SQLite {sqlite3.sqlite_version}" in facts
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_features_sort_filter_and_open(maze, show):
    page, features = show(maze), maze.features()
    for descending in (False, True):
        page.click(".sortable th:nth-child(6)")
        expected = sorted(features["worst_value"], reverse=descending)
        assert list(map(float, column(page, 6))) == expected
    page.fill("input", "FOOD")
    assert set(column(page, 2)) == {rule for rule in features["rule"] if "food" in rule}
    evidence = page.locator("details:visible").first
    assert "Counts at birth" not in evidence.inner_text()
    evidence.locator("summary").click()
    assert "Counts at birth" in evidence.inner_text()


def test_the_past(maze, show):
    with maze.as_of(episode=30) as past:
        page = show(past)
        assert column(page, 2) == past.features()["rule"].tolist()
    assert "after episode 30" in page.inner_text("header")
    assert page.locator("#prohibitions").count() == 0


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
        assert "Verdict: " in page.inner_text("#log")
        assert column(page, 2) == fitted.features()["rule"].tolist()
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        with fitted.simplify(tmp_path / "short.db") as short:
            rules = show(short).inner_text("#rules")
    assert all(text in rules for text in [*HOSTILE[:2], "ELSE", "100.00% of logged steps"])


def test_a_run_with_nothing_in_it(db, show):
    with made(db, [Attribute("x", "number")], [0, 1]) as knowledge:
        assert "no finished episode" in show(knowledge).inner_text("#curve")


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
