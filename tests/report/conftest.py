"""One browser, and a small run, fit and rule list whose reports it shows."""

import shutil

import pytest

import fcqldb
from tests.support.decision_logs import dosing_log


@pytest.fixture(scope="package")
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
