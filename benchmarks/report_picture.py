"""Take the README's picture of the report. It needs Chromium on the PATH, and the `test` extra."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import fcqldb
from fcqldb.agent import DEFAULT_EPISODES

WIDTH = 1100


def main(picture: Path) -> None:
    """Picture the page down to the first evidence of its first rule."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        with fcqldb.Agent(Path(folder, "maze.db")) as agent:
            report = agent.learn(episodes=DEFAULT_EPISODES).report(Path(folder, "maze.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 3000})
        page.goto(report.as_uri())
        page.click("#line-1 button")
        tables = page.locator("#line-1 .columns").first
        height = tables.evaluate("tables => tables.getBoundingClientRect().bottom")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
