"""Every action of the page, checked against what the client then reads."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.gestures import answer, told
from tests.browser.story import NEW, OLD, state_facts, tell
from tests.server.story import new_task

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def states(memory, user=None):
    return {fact.text: fact.state for fact in memory.facts(user).list()}


def test_teach_and_retire(visit, server, memory):
    page = visit(server, "lessons", role="reviewer")
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach", text="Check the disk first.", steps="df -h\n\ndu -sh /var", environment="rocky")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("name=value")
    answer(page, "Teach", environment="os = rocky")
    lesson = page.get_by_role("article", name="Lesson")
    expect(lesson).to_contain_text("du -sh /var")
    [served] = memory.recall("check the disk", environment={"os": "rocky"}).lessons
    assert served.procedure == ["df -h", "du -sh /var"]

    lesson.get_by_role("button", name="Retire").click()
    answer(page, "Cancel")
    assert memory.why(served.id).state == "live"
    lesson.get_by_role("button", name="Retire").click()
    answer(page, "Retire", reason="the disks are larger now")
    expect(lesson).to_contain_text("the disks are larger now")
    assert memory.why(served.id).state == "retired"


def test_teach_a_rule(visit, server, memory):
    page = visit(server, "lessons", role="reviewer")
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach", text="Never water the cactus.")
    told(page, "Lesson taught.")
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach", text="Take a snapshot first.", environment="os=rocky", category="chores")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Only a rule has a category")
    page.get_by_label("Make it a rule").check()
    answer(page, "Teach")
    told(page, "Rule taught.")
    lesson = page.get_by_role("article", name="Lesson")
    expect(lesson).to_contain_text(re.compile(r"Every task of the category chores\s*in\s*os=rocky"))
    expect(page.get_by_role("link", name="Take a snapshot first.").locator(".badge")).to_have_text(
        ["live", "rule"]
    )
    assert [each.text for each in new_task(memory).recall().requirements] == ["Take a snapshot first."]


def test_revert_release_and_dream(visit, server, memory):
    tell(memory)
    page = visit(server, "dream", role="reviewer")
    graph = page.get_by_role("group", name="Graph of lessons")
    page.get_by_role("button", name="Revert").click()
    answer(page, "Revert")
    expect(page.get_by_role("heading", name="Memory after D-4")).to_be_visible()
    expect(graph.get_by_role("link", name=OLD)).to_contain_text("live")
    expect(graph.locator(".edge.replaces")).to_have_count(0)
    assert NEW not in memory.recall("Lower the log level").text

    page.get_by_role("button", name="Earlier dream").click()
    page.get_by_role("button", name="Release").click()
    told(page, "D-3 counts again")
    assert NEW in memory.recall("Lower the log level").text

    memory.run().item("key", "Make the key private").record("chmod 600 key", True)
    page.get_by_role("button", name="Dream now").click()
    expect(page.get_by_role("region", name="Changes")).to_contain_text("Make the key private")
    page.get_by_role("button", name="Dream now").click()
    told(page, "nothing new")


def test_add_correct_confirm_archive_restore_and_forget_a_fact(visit, server, memory):
    page = visit(server, "facts?user=u1", role="reviewer")
    fact = page.get_by_role("article", name="Fact")
    page.get_by_role("button", name="Add a fact").click()
    answer(page, "Add", text="The review is on Friday", key="review.day", value="Friday")
    fact.get_by_role("button", name="Correct").click()
    answer(page, "Correct", text="The review is on Thursday", value="Thursday")
    expect(fact).to_contain_text("review.day = Thursday")
    fact.get_by_role("button", name="Confirm").click()
    told(page, "Fact confirmed")
    [stored] = memory.facts("u1").search("review")
    assert (stored.value, stored.verified) == ("Thursday", True)

    for button, notice, state in (("Archive", "archived", "archived"), ("Restore", "restored", "current")):
        fact.get_by_role("button", name=button).click()
        told(page, f"Fact {notice}")
        assert states(memory, "u1")[stored.text] == state
    fact.get_by_role("button", name="Forget").click()
    answer(page, "Forget")
    told(page, "Fact forgotten")
    assert memory.facts("u1").why(stored.id).state == "forgotten"


def test_the_inbox_approves_edits_rejects_and_settles(visit, server, memory):
    state_facts(memory)
    memory.facts("u1", gate=True).remember("I like reports in purple")
    page = visit(server, "inbox", role="reviewer")
    cards = page.get_by_role("article")
    expect(page.get_by_role("link", name="Inbox")).to_contain_text("5")

    def press(card, button):
        cards.filter(has_text=card).get_by_role("button", name=button).first.click()

    press("mailer", "Edit")
    answer(page, "Approve", text="The mailer reads drop-in files first")
    expect(cards).to_have_count(4)
    expect(cards.filter(has_text="every 60 days").locator("del")).to_contain_text("every 90 days")
    decisions = {
        "60 days": "Approve",
        "purple": "Reject",
        "second floor": "erase",
        "Backups": "This is right",
    }
    for card, button in decisions.items():
        press(card, button)
        if button == "erase":
            answer(page, "Forget")
        expect(cards.filter(has_text=card)).to_have_count(0)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    assert {text for text, state in states(memory).items() if state == "current"} == {
        "The api listens on 8443",
        "Backups last 30 days",
        "The mailer reads drop-in files first",
        "Keys are rotated every 60 days",
    }
    assert not any("second floor" in text for text in states(memory))
    assert states(memory, "u1") == {"I like reports in purple": "rejected"}


def test_the_upload_box_captures_and_shows_a_second_opinion(visit, serve, memory, add_provider):
    for city in ("Lisbon", "Porto"):
        add_provider(
            [{"text": f"The user lives in {city}", "line": 1, "quote": city, "key": "city", "value": city}]
        )
    with serve(memory.skill, auto_dream=False) as server:
        page = visit(server, "inbox", role="reviewer")
        box = page.get_by_role("form", name="Capture")
        submit = box.get_by_role("button", name="Propose facts")
        submit.click()
        expect(box).to_contain_text("Choose a file, or paste some text.")

        said = b"User: I live in Lisbon, or in Porto in the summer.\n"
        box.get_by_label("Transcript file").set_input_files(
            {"name": "chat.txt", "mimeType": "text/plain", "buffer": said}
        )
        box.get_by_label("User").fill("u1")
        box.get_by_label("Get a second opinion").check()
        submit.click()
        expect(box.locator("dd")).to_have_text(["The user lives in Lisbon", "The user lives in Porto"])
        expect(page.get_by_role("article", name="Proposal")).to_have_text(
            [re.compile("about u1.*line 1: ")] * 2
        )
        assert set(states(memory, "u1").values()) == {"proposed"}

        box.get_by_label("Or paste it").fill(said.decode())
        submit.click()
        expect(box).to_contain_text("Nothing new was found")
        box.get_by_label("Or paste it").fill(said.decode())
        box.get_by_label("Title contains").fill("no such title")
        submit.click()
        expect(box).to_contain_text("No conversation has")


def test_long_lists_page_and_lift_and_incidents_show(visit, server, memory):
    with memory.run(id="long", holdout=0.5) as run:
        for number in range(80):
            item = run.item(f"rule_{number}")
            withheld = item.recall().withheld
            item.record("true", not withheld, output="FAIL" if withheld else "")
    with memory.run(id="outage") as run:
        for number in range(6):
            run.item(f"package_{number}").record(
                f"dnf install p{number}", False, output="No space left on device"
            )
    memory.dream()
    page = visit(server)
    expect(page.get_by_role("region", name="Measured lift")).to_contain_text("+100 pointsHelps")
    expect(page.get_by_role("region", name="Incidents")).to_contain_text("No space left on device")

    page.goto(f"{server.url}/#/{server.skill}/runs?run=long")
    for shown in ("26–50", "51–75", "76–80"):
        page.get_by_role("button", name="Next page").click()
        expect(page.get_by_text(f"{shown} of 80")).to_be_visible()
    expect(page.locator("tbody tr").last).to_contain_text("rule_79")
    expect(page.get_by_role("button", name="Next page")).to_be_disabled()
    page.get_by_role("button", name="Previous page").click()
    expect(page.locator("tbody tr").first).to_contain_text("rule_50")
