"""Every example in the manual runs, and prints the tables that its page shows."""

import re

import pytest

from tests.manual.examples import follow
from tests.manual.pages import PAGES


def table_headings(text):
    """The names above each rule of dashes. A table's numbers may differ between machines."""
    return [names.split() for names in re.findall(r"^(.+)\n-+(?:  -+)*$", text, re.MULTILINE)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    # Only a run that names no length is shortened, as in the README's `fcqldb train maze.db`.
    monkeypatch.setattr("fcqldb.agent.DEFAULT_EPISODES", 30)
    shown = table_headings(page.read_text(encoding="utf-8"))
    assert table_headings(follow(page, tmp_path)) == shown, "Run `python -m tests.manual.renew`."


def follow_text(text, folder):
    (folder / "page.md").write_text(text, encoding="utf-8")
    return follow(folder / "page.md", folder)


def test_outputs_are_renewed_and_nothing_else_changes(tmp_path):
    page = (
        "Save\n\n```python\n# sums.py\nTWO = 2\n```\n\n```python\nimport sums\nprint(sums.TWO)\n```"
        "\n\n```text\n{}\n```\n\n```console\n$ echo 'a\n  b'\n{}\n```\nThe end.\n"
    )
    assert follow_text(page.format("3", "old"), tmp_path) == page.format("2", "a\n  b")


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nfcqldb features absent.db\n```",
        "```sh\nfcqldb features absent.db | head\n```",
        "```sh\nfcqldb reproduce fcql results --no-such-option\n```",
        "```python\nimport fcqldb\nfcqldb.no_such_name\n```",
        "```text\nAn output of nothing\n```",
        "```\nfcqldb --version\n```",
    ],
)
def test_a_wrong_example_fails(block, tmp_path):
    with pytest.raises(Exception, match=r"absent\.db|no.such|No example|known language"):
        follow_text(block, tmp_path)
