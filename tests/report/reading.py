"""Read parts of a report, as the browser shows them."""

import re

LINES = """all => all.map(line => [
    line.querySelector("code")?.textContent ?? "", line.querySelector("span").textContent
])"""


def advice(page):
    """Each line of "What to do", with its remark."""
    return [tuple(line) for line in page.locator("#advice li").evaluate_all(LINES)]


def exported(knowledge):
    """The same, from the exported text."""
    lines = knowledge.export("text").splitlines()
    return [re.fullmatch(r"(.*?)(?:(?:^|  +)# (.*))?", line).groups("") for line in lines]


def figures(page, section):
    """The large numbers of a section, by their labels."""
    cards = page.locator(f"{section} .figures > div").all()
    return {
        card.locator("dt").inner_text(): card.locator("dd").first.inner_text() for card in cards
    }
