"""What the manual points to exists: pages, headings, files and options."""

import re

import pytest
import typer.main

from fcqldb.cli import app
from tests.manual.pages import FENCE, PAGES, ROOT

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@every_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@every_page
def test_named_files_exist(page):
    # `queries/topic` stands for any topic.
    paths = re.findall(r"`((?:fcqldb|queries|schema|tests)/(?!topic)[a-z0-9_/.]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@every_page
def test_a_command_in_a_sentence_has_its_options(page):
    known = typer.main.get_command(app).commands
    for name, rest in re.findall(r"`fcqldb ([a-z]+)([^`]*)`", prose(page)):
        options = {text for each in known[name].params for text in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= {"--help", *options}, name + rest


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []
