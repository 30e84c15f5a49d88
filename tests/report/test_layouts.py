"""The reports of a run, a fit and a rule list on a wide screen, a phone and paper."""

import pytest

WIDTHS = {"wide": 1280, "phone": 390, "paper": 700}  # An A4 page within its margins.

CUT_OFF = """() => [...document.querySelectorAll("html, main *:not(svg, svg *, .track)")]
    .filter((box) => box.clientWidth && box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.outerHTML.slice(0, 80))"""
SCROLLING = """() => [...document.querySelectorAll("main *")]
    .filter((box) => getComputedStyle(box).overflowY != "visible"
        && box.scrollHeight > box.clientHeight + 1)
    .map((box) => box.outerHTML.slice(0, 80))"""


@pytest.fixture(params=["maze", "fit", "rule_list"])
def knowledge(request):
    return request.getfixturevalue(request.param)


def on(medium, page):
    page.set_viewport_size({"width": WIDTHS[medium], "height": 800})
    page.emulate_media(media="print" if medium == "paper" else "screen")
    return page


def open_every_rule(page):
    page.locator("td.rule button").evaluate_all("all => all.forEach(button => button.click())")


def test_a_wide_screen_has_the_whole_answer_in_view(knowledge, show):
    page = on("wide", show(knowledge))
    for part in ("#advice li", "#answer :is(.figures, #score)", "#limits li"):
        box = page.locator(f"{part}:visible").first.bounding_box()
        assert box["y"] + box["height"] < 800
    open_every_rule(page)
    assert page.evaluate(CUT_OFF) == []


def test_a_phone_shows_a_rule_together_with_its_values(knowledge, show):
    page = on("phone", show(knowledge))
    rule = page.locator("tbody.ranked", has=page.locator("[data-label=Share]:not(:empty)")).first
    text, share = (rule.locator(cell).bounding_box() for cell in (".rule", "[data-label=Share]"))
    assert text["width"] > 340
    assert 0 < share["y"] - text["y"] < 100
    open_every_rule(page)
    assert page.evaluate(CUT_OFF) == []


def test_paper_loses_no_column_and_no_row(knowledge, show):
    page = show(knowledge)
    open_every_rule(page)
    cells = page.locator("td:visible").count()
    page.reload()
    on("paper", page)
    assert page.locator("td:visible").count() == cells
    assert page.evaluate(CUT_OFF) == page.evaluate(SCROLLING) == []
    assert page.locator("input:visible").count() == 0


def test_the_timeline_prints_without_backgrounds_and_from_a_dark_screen(maze, show):
    page = on("paper", show(maze))
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 36, 48)"
    page.add_style_tag(content="* { background: white !important; }")
    bar = page.locator("#timeline .live i").first
    bar.scroll_into_view_if_needed()
    clip = bar.bounding_box()
    drawn = page.screenshot(clip=clip)
    bar.evaluate("bar => bar.remove()")
    assert page.screenshot(clip=clip) != drawn


def test_paper_says_when_and_why_a_rule_was_removed(maze, show):
    page = show(maze)
    page.check("[type=checkbox]")
    assert "Removed in episode" not in page.inner_text("main")
    on("paper", page)
    removed = maze.sql("SELECT * FROM feature_lives WHERE NOT live")
    assert len(removed) > 0
    for life in removed.itertuples():
        words = f"Removed in episode {life.removed_episode:.0f}: {life.removal_reason}."
        assert words in page.inner_text("#rules")
        assert words in page.inner_text("#timeline")


def test_paper_can_repeat_every_heading(maze, show):
    """Chromium repeats a `thead`, but draws no button in the copies."""
    page = on("paper", show(maze))
    assert page.locator("table:not(:has(> thead))").count() == 0
    boxes = "all => all.map(button => button.getClientRects().length)"
    assert set(page.locator("th button").evaluate_all(boxes)) == {0}
    assert "Share" in page.inner_text("#rules thead")
