"""The page does what the person meant, says what happened, and loses nothing."""

import re
import secrets
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from forge_memory import UnavailableError
from tests.browser.gestures import answer, told
from tests.browser.story import NEW, OLD, tell

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@pytest.fixture(scope="module")
def site(operator, shared_server):
    tell(operator)
    return shared_server


@pytest.fixture
def facts(operator):
    return operator.facts(f"user-{secrets.token_hex(4)}")


@pytest.fixture
def gated(operator, facts):
    return operator.facts(facts.user, gate=True, agent="bot")


def states(facts):
    return {fact.text: fact.state for fact in facts.list()}


def test_one_click_makes_one_decision_on_the_card_that_was_seen(visit, site, facts, gated):
    for thing in ("desk", "lamp"):
        gated.remember(f"The {thing} is white")
    gated.forget(facts.remember("The safe is in the cellar").id)
    sides = [facts.remember(f"Backups last {n} days", key="kept", value=n, source=f"s{n}") for n in (30, 14)]
    page = visit(site, "inbox", user=facts.user)
    box = page.get_by_role("button", name="Approve", exact=True).first.bounding_box()
    spot = [box["x"] + 20, box["y"] + 10]
    # The second click lands at the worst moment: just as the next card has slid under the pointer.
    page.evaluate(
        """([x, y]) => new MutationObserver((_, observer) => {
            observer.disconnect();
            document.elementFromPoint(x, y).click();
        }).observe(document.querySelector("main .region"), { childList: true })""",
        spot,
    )
    page.mouse.click(*spot)
    expect(page.get_by_role("article")).to_have_count(3)

    page.get_by_role("button", name="Approve and erase").click()
    answer(page, "Cancel")
    facts.confirm(sides[0].id)
    page.get_by_role("button", name="This is right").last.click()
    told(page, "the dispute is settled")
    expect(page.get_by_role("article", name="Dispute")).to_have_count(0)
    wanted = ["current", "proposed", "current", "proposed", "current", "superseded"]
    assert [fact.state for fact in facts.list()] == wanted


def test_a_reviewer_sees_what_a_decision_will_do_and_is_named(visit, site, facts, gated):
    facts.remember("Lives in Bern", key="city", value="Bern", valid_from="2020-01-01")
    gated.remember("Lives in Basel", key="city", value="Basel", valid_from="2024-05-01")
    page = visit(site, "inbox", user=facts.user, name="Robin")
    card = page.get_by_role("article", name="Proposal")
    for words in ("city = Basel", "from 1 May 2024", "Lives in Bern becomes historical until 1 May 2024"):
        expect(card).to_contain_text(words)
    card.get_by_role("button", name="Edit").click()
    answer(page, "Approve", text="Lives in Zug")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("no longer says “Basel”")
    answer(page, "Approve", text="Has a flat by the river in Basel")
    told(page, "Approved as edited.")
    assert [fact.value for fact in facts.list("current")] == ["Basel"]
    assert [each.agent for each in facts.audit()] == ["Robin", "Robin", "bot", None]


def test_a_message_says_what_really_happened(visit, site, facts):
    facts.confirm(
        facts.remember(
            "Lives in Bern", key="city", value="Bern", source="registry", valid_from="2020-01-01"
        ).id
    )
    page = visit(site, "facts")
    page.get_by_role("button", name="Add a fact").click()
    answer(page, "Add", text="Lived in Chur", key="city", user=f"{facts.user} ", **{"from": "2001-01-01"})
    told(page, "Fact added, but it is historical, and is not served as true")
    expect(page.get_by_role("article", name="Fact")).to_contain_text("Lived in Chur")
    page.get_by_role("button", name="Add a fact").click()
    answer(page, "Add", text="Lives in Basel", key="city", value="Basel")
    told(page, "Fact added, but it is disputed")
    assert list(states(facts).values()) == ["disputed", "historical", "disputed"]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles"])
def test_dates_are_the_persons_own(visit, site, facts, zone):
    ends = datetime(2021, 4, 1, tzinfo=ZoneInfo(zone))
    lease = facts.remember("The lease runs", valid_from="2020-03-01", valid_until=ends)
    facts.remember("I live in Lyon", key="city", source="form")
    page = visit(site, f"facts?id={lease.id}", user=facts.user, timezone_id=zone)
    fact = page.get_by_role("article", name="Fact")
    expect(fact).to_contain_text("it held until 1 Apr 2021")
    expect(fact).to_contain_text("from 1 Mar 2020 until 1 Apr 2021")
    page.get_by_role("button", name="Add a fact").click()
    today = datetime.now(ZoneInfo(zone)).date().isoformat()
    answer(page, "Add", text="I live in Paris", key="city", **{"from": today})
    told(page, "Fact added.")
    assert list(states(facts).values()) == ["historical", "historical", "current"]


def test_the_page_and_recall_agree_and_a_try_leaves_no_trace(visit, site, operator):
    def packets():
        with operator._skill.database.transaction(all_users=True) as connection:
            query = "SELECT (SELECT count(*) FROM packets) AS packets, count(*) FROM items"
            return tuple(connection.execute(query).fetchone())

    before = packets()
    page = visit(site, "lessons?q=quiet_queue")
    lesson = page.get_by_role("article", name="Lesson")
    expect(page.locator(".list a")).to_have_text([re.compile(OLD)])
    expect(lesson).to_contain_text("it is not served: it was replaced here")
    lesson.get_by_role("link", name="See that packet").click()
    packet = page.get_by_role("article", name="Packet")
    expect(packet.locator("section", has_text="What was left out")).to_contain_text(OLD)

    title = "Lower the log level of search"
    page.get_by_label("Task", exact=True).fill(title)
    page.get_by_role("button", name="Show its packet").click()
    expect(packet).to_contain_text("conf.d/search.conf")
    expect(packet).to_contain_text("how surely it applies to this task")
    assert packets() == before
    served = operator.run(id="run-3").item(title, title).recall()
    assert NEW in served.text and packet.locator("pre").last.text_content() == served.text


def test_a_figure_says_what_it_left_out(visit, server, memory):
    first, second = memory.run(id="first"), memory.run(id="second")
    first.item("kept").record("make all", True)
    second.item("kept").record("make all", True, verified=False)
    second.item("voided").record("false", False).verdict(void=True)
    for number in range(1, 21):
        second.item("long").record(f"try {number}", number == 3)
    memory.dream(graph=False)
    page = visit(server)
    expect(page.get_by_role("link", name="Latest pass rate")).to_contain_text("1 item without a verdict")
    expect(page.get_by_role("link", name=re.compile("^Regressions"))).to_contain_text("2 not compared")

    page.goto(f"{server.url}/#/{server.skill}/runs?run=second")
    for name in ("kept, attempt 1: passed, unverified", "voided, attempt 1: void", "attempt 3: passed"):
        expect(page.get_by_role("button", name=name)).to_be_visible()
    page.get_by_role("button", name="Show all 20 attempts").click()
    page.get_by_role("button", name="long, attempt 2: failed").click()
    expect(page.get_by_role("dialog")).to_contain_text("Not recorded")

    page.goto(f"{server.url}/#/{server.skill}/dream")
    page.get_by_role("button", name="Revert").click()
    expect(page.get_by_role("dialog")).to_contain_text("No lesson will stay in service")
    assert memory.recall("kept").lessons


def test_typed_text_is_never_lost(visit, site, facts):
    page, held = visit(site, "dream"), []
    page.route("**/v1/skills/*/dreams", lambda route: held.append(route))
    with page.expect_request("**/v1/skills/*/dreams"):
        page.get_by_role("button", name="Dream now").click()
    page.get_by_role("link", name="Lessons").click()
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach", text="Mind the gap.", environment="os=rocky\nos=alma")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("two values")
    held.pop().continue_()
    told(page, "nothing new")
    page.locator("[name=environment]").fill("os=rocky")

    page.route("**/v1/skills/*/lessons", lambda route: held.append(route))
    with page.expect_request("**/v1/skills/*/lessons"):
        answer(page, "Teach")
    page.keyboard.press("Escape")
    held.pop().abort()
    told(page, "“Teach a lesson” failed")
    page.unroute_all()
    page.reload()
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach")
    expect(page.locator("article", has_text="Mind the gap.")).to_contain_text(
        re.compile(r"Taught for\s*os=rocky")
    )

    page.get_by_role("link", name="Inbox").click()
    box = page.get_by_role("form", name="Capture")
    chat = {"name": "chat.txt", "mimeType": "text/plain", "buffer": b"I live in Oslo."}
    box.get_by_label("Transcript file").set_input_files(chat)
    box.get_by_label("Or paste it").fill("I work at Acme.")
    box.get_by_label("User").fill(facts.user)
    box.get_by_role("button", name="Propose facts").click()
    expect(box.get_by_text("1 fact proposed")).to_have_count(2)
    assert list(states(facts)) == ["I live in Oslo.", "I work at Acme."]


def test_errors_are_pages_and_signing_in_again_keeps_the_place(visit, site, monkeypatch):
    page = visit(site, "lessons")
    expect(page.get_by_role("article", name="Lesson")).to_be_visible()
    site.service.tokens.revoke(site.minted[-1])
    page.goto(f"{site.url}/#/{site.skill}/runs?run=run-2")
    expect(page.get_by_role("alert")).to_contain_text("its token was revoked")
    page.get_by_label("Token").fill(site.token())
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("run-2")

    def down(secret):
        raise UnavailableError("Postgres is <b>unreachable</b>.")

    monkeypatch.setattr(site.service.tokens, "session", down)
    page.reload()
    expect(page.get_by_role("alert")).to_have_text("Postgres is <b>unreachable</b>.")
