"""One browser, and a small run, fit and rule list whose reports it shows."""

import shutil

import pytest

import fcqldb
from tests.support.decision_logs import dosing_log


@pytest.fixture(scope="package")
def tab():
    """An offline page, and the list of its dialogs, errors and requests for other files."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        trouble = []
        page.on("request", lambda r: r.url.endswith("/page.html") or trouble.append(r.url))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        yield page, trouble


@pytest.fixture
def show(tab, tmp_path):
    """Open a report on a wide screen. Any trouble fails the test."""
    page, trouble = tab
    trouble.clear()
    page.set_viewport_size({"width": 1280, "height": 800})
    page.emulate_media(media="screen", color_scheme="light")

    def opened(knowledge, **results):
        page.goto(knowledge.report(tmp_path / "page.html", overwrite=True, **results).as_uri())
        return page

    yield opened
    assert trouble == []


@pytest.fixture(scope="package")
def maze(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "maze.db"
    with fcqldb.Agent(path, learner="fcql", delay=20) as agent:
        agent.learn(episodes=90).forbid("up", "up_1 = enemy")
    with fcqldb.open(path) as knowledge:
        yield knowledge


@pytest.fixture(scope="package")
def fit(tmp_path_factory):
    """Nobody over 85 kg was given a high dose."""
    log = dosing_log(1000)
    log.loc[log["weight"] > 85, ["dose", "outcome"]] = ["low", 0.0]
    path = tmp_path_factory.mktemp("report") / "fit.db"
    with fcqldb.fit(path, log, action="dose", reward="outcome") as knowledge:
        yield knowledge


@pytest.fixture(scope="package")
def rule_list(fit):
    with fit.simplify(fit.path.with_name("list.db")) as knowledge:
        yield knowledge
