"""Stored text that looks like HTML stays text."""

from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.story import state_facts, tell
from tests.server.story import READ, book_rooms, new_booking, new_task, stumble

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


def test_markup_in_pitfalls_and_rules_is_shown_as_written(visit, server, memory):
    pitfall, requirement = stumble(memory, MARKUP)
    rule = memory.teach(f"Escape it{MARKUP}", [f"echo{MARKUP}"], category=f"chores{MARKUP}")
    item = new_task(memory, MARKUP)
    packet = item.recall()
    assert (len(packet.pitfalls), len(packet.requirements)) == (1, 2)
    item.record(["vi banner.txt"], False)
    page = visit(server, f"runs?run={quote('later' + MARKUP, safe='')}")
    page.locator(".mark").click()
    expect(page.get_by_role("dialog").get_by_role("link", name="command not found")).to_contain_text("<img")
    assert page.locator(".planted").count() == 0
    for id in (pitfall, requirement, rule.id):
        page.goto(f"{server.url}/#/{server.skill}/lessons?id={id}")
        expect(page.locator("article", has_text=id)).to_contain_text(MARKUP.strip())
        assert page.locator(".planted").count() == 0


def test_markup_in_notes_and_workflows_is_shown_as_written(visit, server, memory):
    markup = "<img/class=planted><b>&amp;</b>"
    note, workflow = book_rooms(memory, markup)
    item = new_booking(memory)
    item.recall(limit=0)
    item.recall(only_new=True)
    item.record(["ask Dana"], False)
    page = visit(server, "runs?run=later")
    page.locator(".mark").click()
    told = page.get_by_role("dialog").locator("section", has_text="What it was told")
    first, later = told.first, told.filter(has_text="What it was told later")
    expect(first.get_by_role("link", name=READ)).to_be_visible()
    expect(first).to_contain_text(f"cellar{markup}")
    expect(later.get_by_role("link", name="a workflow of 3 tasks")).to_be_visible()
    expect(later).to_contain_text("<from step 1>")
    assert page.locator(".planted").count() == 0
    for id, said in ((note, "gave this answer 3 times"), (workflow, "a slot to fill")):
        page.goto(f"{server.url}/#/{server.skill}/lessons?id={id}")
        expect(page.locator("article", has_text=id)).to_contain_text(markup)
        expect(page.locator("article", has_text=id)).to_contain_text(said)
        assert page.locator(".planted").count() == 0
