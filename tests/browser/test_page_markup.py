"""Stored text that looks like HTML stays text."""

from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.story import state_facts, tell

MARKUP = """ <img class=planted src=x onerror="document.title='ran'"><b class=planted>&amp;</b> #?/%"""


def test_markup_in_every_stored_text_is_shown_as_written(visit, server, memory):
    tell(memory, MARKUP)
    state_facts(memory, MARKUP)
    memory.facts(f"u{MARKUP}").remember(f"I like short reports{MARKUP}")
    taught = memory.teach(f"Escape it{MARKUP}", [f"echo{MARKUP}"], environment={MARKUP: MARKUP})
    page = visit(server)

    def shows_it_as_text(part):
        expect(page.locator("[aria-busy=true], .skeleton")).to_have_count(0)
        expect(part).to_contain_text(MARKUP.strip())
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.locator(".planted").count() == 0
        assert page.title().endswith("Forge Memory")

    shows_it_as_text(page.locator(".chart"))
    page.get_by_role("link", name="4 regressions").click()
    shows_it_as_text(page.get_by_role("article").first)
    for place, part in {
        f"lessons?id={taught.id}": ".steps",
        f"lessons?q={quote('append <img')}": ".list-pane + * article:has-text('Replaced by')",
        "runs": "table",
        f"runs?run={quote('run-3' + MARKUP, safe='')}": "[aria-label=Items] tbody",
        "facts": "[aria-label=Fact]",
        f"facts?user={quote('u' + MARKUP, safe='')}": "article:has-text('short reports')",
        "inbox": "[aria-label=Dispute]",
        f"skills?q={quote('<img')}": ".list",
        "dream?number=3": ".graph",
    }.items():
        page.goto(f"{server.url}/#/{server.skill}/{place}")
        shows_it_as_text(page.locator(part))
    page.locator(".origin").last.click()
    shows_it_as_text(page.get_by_role("dialog"))
