"""Every tab, read in a browser, with Neo4j unreachable."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.story import NEW, OLD, state_facts, tell
from tests.server.story import ERROR, NEEDED, WAY_OUT, new_task, stumble

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def site(operator, shared_server):
    tell(operator)
    state_facts(operator)
    operator.facts("u1").remember("I prefer short reports")
    return shared_server


def open_tab(page, name):
    tabs = page.get_by_role("navigation", name="Tabs")
    expect(tabs).to_be_visible()
    if not tabs.get_by_role("link", name=name).is_visible():
        tabs.get_by_role("button", name="More").click()
    tabs.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.locator(".skeleton")).to_have_count(0)


def test_the_overview_leads_from_a_regression_to_what_it_was_told(visit, site):
    page = visit(site)
    expect(page.get_by_role("link", name="Latest pass rate")).to_contain_text("75%")
    expect(page.get_by_role("region", name="Health")).to_contain_text("unreachable")
    expect(page.get_by_role("region", name="Measured lift")).to_contain_text("Not measured")

    page.get_by_role("link", name="run-2: 0% passed, 0 wins, 4 regressions").click()
    expect(page.get_by_role("article")).to_have_count(4)
    before, after = (page.get_by_role("article").first.locator(".sides > *").nth(n) for n in (0, 1))
    expect(before).to_contain_text("no lesson applied")
    expect(after).to_contain_text("still debug")
    after.get_by_role("link", name=OLD).click()
    expect(page.get_by_role("article", name="Lesson").get_by_role("heading", level=2)).to_have_text(OLD)


def test_a_lesson_shows_recovered_steps_evidence_and_its_successor(visit, site):
    page = visit(site, "lessons")
    lesson, rows = page.get_by_role("article", name="Lesson"), page.locator(".list a")
    expect(rows).to_have_count(2)
    page.get_by_role("searchbox").fill("LEVEL=warn")
    expect(rows).to_have_text([re.compile(OLD)])
    expect(lesson.locator("li.recovered")).to_contain_text(["sh bin/reload"])
    expect(lesson).to_contain_text("4 passed · 8 failed")
    expect(lesson.get_by_role("img", name=re.compile(r"90% interval \d+% to \d+%"))).to_be_visible()

    lesson.locator(".note", has_text="Replaced by").get_by_role("link").click()
    expect(lesson.get_by_role("heading", level=2)).to_have_text(NEW)
    page.get_by_role("searchbox").fill("100%_'")
    expect(page.get_by_text("No lesson matches")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    page.get_by_role("link", name="Live 1").click()
    expect(rows).to_have_text([re.compile(NEW)])


def test_the_slider_moves_the_graph_through_time_and_down_to_an_attempt(visit, site):
    page = visit(site, "dream")
    graph = page.get_by_role("group", name="Graph of lessons")
    expect(graph.get_by_role("link")).to_contain_text(["superseded", NEW])
    expect(graph.locator(".edge.replaces")).to_have_count(1)
    expect(page.get_by_role("region", name="Changes")).to_contain_text("1 superseded")

    page.get_by_role("slider").press("Home")
    expect(page.get_by_role("heading", name="Memory after D-1")).to_be_visible()
    expect(page.get_by_role("slider")).to_be_focused()
    expect(graph.get_by_role("link")).to_have_text([re.compile(f"{OLD}live.*passed 4 of 4 times")])
    expect(graph.locator(".edge.replaces")).to_have_count(0)
    expect(graph.locator(".edge")).to_have_count(3)

    page.get_by_role("button", name="Later dream").click()
    expect(graph).to_contain_text("passed 4 of 8 times")
    graph.get_by_role("button", name="Learned from quiet_api in run-1: passed").click()
    expect(page.get_by_role("dialog")).to_contain_text("echo level=warn >> conf/api.conf")


def test_runs_open_to_their_attempts_and_any_two_compare(visit, site):
    page = visit(site, "runs")
    page.get_by_role("link", name="run-3", exact=True).click()
    page.get_by_role("link", name="Never passed").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("log level of queue")])
    page.get_by_role("link", name="All items").click()
    # The last list had one row too, and a search that lands late would close the drawer.
    expect(page.locator("tbody tr")).to_have_count(4)
    page.get_by_role("searchbox").fill("cache")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("button", name="quiet_cache, attempt 2: passed").click()
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text(NEW)
    drawer.get_by_text("The packet as served").click()
    expect(drawer.locator("details pre")).to_be_visible()
    drawer.get_by_role("button", name="Close").click()

    page.get_by_role("button", name="Compare with the run before").click()
    page.get_by_role("link", name="Won 3").click()
    expect(page.get_by_role("article")).to_have_count(3)
    page.get_by_label("Earlier run").fill("run-1")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("article")).to_have_text([re.compile("log level of queue")])
    page.go_back()
    expect(page.get_by_label("Earlier run")).to_have_value("run-2")


def test_a_user_who_is_not_in_the_menu_can_be_typed(visit, site, monkeypatch):
    monkeypatch.setattr("forge_memory.server.page.facts._USERS_OFFERED", 1)
    page = visit(site, "facts")
    page.get_by_label("Another user's id").fill("u1")
    page.keyboard.press("Enter")
    expect(page.locator(".list a")).to_have_text([re.compile("I prefer short reports")])


def test_with_no_skill_the_page_says_how_to_make_one(visit, site):
    expect(visit(site, skills=["not_made_yet"]).get_by_role("main")).to_contain_text("forge-memory demo")


def test_facts_have_timelines_and_owners(visit, site):
    page = visit(site, "facts")
    page.get_by_role("searchbox").fill("api listens")
    page.get_by_role("link", name="Historical 1").click()
    fact = page.get_by_role("article", name="Fact")
    expect(fact.get_by_role("heading", level=2)).to_have_text("The api listens on 8080")
    expect(fact).to_contain_text(re.compile(r"from 1 Mar 2020 until 14 Sept? 2021"))
    fact.get_by_role("link", name="The api listens on 8443").click()
    expect(fact).to_contain_text("port = 8443")
    page.get_by_label("Whose facts").select_option("u1")
    expect(page.locator(".list a")).to_have_text([re.compile("I prefer short reports")])


def test_an_admin_searches_across_skills_and_sees_the_read_logged(visit, site, new_skill):
    other = new_skill()
    other.teach("Rotate the drop-in keys first.")
    page = visit(site, "skills", skills=[site.skill, other.skill])
    expect(page.get_by_role("table", name="Skills").locator("tbody tr")).to_have_count(2)
    page.get_by_role("searchbox").fill("drop-in")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".list a")).to_have_count(2)
    expect(page.get_by_role("table", name="Audit log").locator("tbody tr").first).to_contain_text("drop-in")
    page.get_by_role("link", name="Rotate the drop-in keys first.").click()
    expect(page.get_by_label("Skill", exact=True)).to_have_value(other.skill)
    expect(page.get_by_role("article", name="Lesson")).to_contain_text("Rotate the drop-in keys first.")


def test_each_tab_of_an_empty_skill_says_what_to_do(visit, site, new_skill):
    blank = new_skill().skill
    page = visit(site, skills=[site.skill, blank])
    page.get_by_label("Skill", exact=True).select_option(blank)
    for tab, words in {
        "Overview": "No attempt has a verdict yet",
        "Lessons": "No lessons yet",
        "Dream": "No dreams yet",
        "Runs": "No runs yet",
        "Failures": "No attempts yet",
        "Playbook": "The playbook is empty",
        "Facts": "No facts yet",
        "Inbox": "Nothing is waiting",
    }.items():
        open_tab(page, tab)
        expect(page.get_by_text(words)).to_be_visible()


def test_loading_failure_and_a_dead_link_are_each_shown(visit, site):
    page = visit(site, "lessons?id=L-missing")
    expect(page.get_by_role("alert")).to_contain_text("has no lesson 'L-missing'")
    page.route("**/v1/skills/*/runs?*", lambda route: None)
    with page.expect_request("**/v1/skills/*/runs?*"):
        page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("Loading")).to_be_attached()

    page.context.set_offline(True)
    page.get_by_role("link", name="Dream").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", name="Memory after D-3")).to_be_visible()


def test_an_agents_token_is_offered_no_action_that_it_may_not_take(visit, site):
    page = visit(site, role="agent")
    for tab in ("Lessons", "Dream", "Facts", "Inbox"):
        open_tab(page, tab)
        names = re.compile("Teach|Retire|Revert|Confirm|Forget|Approve|Reject|This is right")
        expect(page.get_by_role("button", name=names)).to_have_count(0)
    expect(page.get_by_role("article", name="Proposal")).to_have_count(3)
    expect(page.get_by_role("link", name="Skills")).to_have_count(0)


def test_the_keyboard_reaches_the_content_and_keeps_its_place(visit, site):
    page = visit(site, "lessons")
    expect(page.get_by_role("article", name="Lesson")).to_be_visible()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Lesson", exact=True).and_(page.locator("textarea"))).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Teach a lesson")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".list a")).to_have_count(1)
    expect(page.get_by_role("link", name="Live 1")).to_be_focused()


def test_on_a_phone_no_tab_is_wider_than_the_screen(visit, site):
    page = visit(site, **PHONE)
    behind_more = ("Playbook", "Try", "Dream", "Facts", "Inbox", "Skills")
    for tab in (*behind_more, "Overview", "Ask", "Runs", "Failures", "Lessons"):
        open_tab(page, tab)
        expect(page.get_by_role("navigation", name="Tabs").get_by_role("link")).to_have_count(5)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, tab
    lesson = page.get_by_role("article", name="Lesson")
    expect(lesson).to_be_hidden()
    page.get_by_role("link", name=OLD).click()
    expect(lesson).to_contain_text(OLD)
    page.get_by_role("button", name="Back to the list").click()
    expect(page.locator(".list a").first).to_be_visible()


def test_the_theme_follows_the_system_until_switched_and_signing_out_ends_the_session(visit, site):
    page = visit(site, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 246, 243)")
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(f"{site.url}/sign-in")
    page.goto(site.url)
    expect(page).to_have_url(f"{site.url}/sign-in")


def test_pitfalls_and_requirements(visit, server, memory):
    pitfall, _ = stumble(memory)
    item = new_task(memory)
    assert item.recall().lessons == []
    item.record(["vi banner.txt"], False)
    page = visit(server, "runs?run=later")
    page.locator(".mark").click()
    told = page.get_by_role("dialog").locator("section", has_text="What it was told")
    expect(told.locator(".steps")).to_have_text([NEEDED, WAY_OUT])
    told.get_by_role("link", name=ERROR).click()

    lesson, explained = page.get_by_role("article", name="Lesson"), memory.why(pitfall)
    expect(lesson).to_contain_text(f"{explained.confidence:.0%} that its way out is what gets past the error")
    expect(lesson.locator("dd")).to_have_text([each.reason for each in explained.factors])
    expect(lesson).to_contain_text("met 3 times, way out taken in 3")
    expect(lesson).not_to_contain_text("pass rate")
    expect(page.get_by_role("link", name=ERROR)).to_contain_text("met 3 times")
    page.get_by_role("link", name="needed 3 times").click()
    expect(lesson).to_contain_text("Every task of the category chores")
    page.goto(f"{server.url}/#/{server.skill}/lessons?q=pitfall")
    expect(page.get_by_role("link", name="needed 3 times")).to_have_count(0)
    expect(page.get_by_role("link", name=ERROR)).to_be_visible()
    page.goto(f"{server.url}/#/{server.skill}/dream")
    expect(page.locator(".graph").get_by_role("link", name=ERROR)).to_contain_text("met 3 times")
