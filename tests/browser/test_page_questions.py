"""An operator's questions about a week of runs: failures, comparisons, answers, the playbook, who decided."""

import json
import re
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from benchmarks.analyst.history import seed
from forge_memory import Memory
from forge_memory.cli.main import cli
from tests.browser.gestures import answer, told

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

GONE = "bash: service: command not found"
MARKUP = "<img class=planted src=x>"


@pytest.fixture(scope="module")
def site(operator, shared_server):
    seed(operator)
    return shared_server


def command(site, *words):
    result = CliRunner().invoke(cli, [*words, "--skill", site.skill], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_a_failure_shows_its_cost_and_trend_and_leads_to_its_attempts_and_lesson(visit, site, operator):
    found, page = operator.failures(), visit(site, "failures")
    cards = page.get_by_role("article", name="Failure")
    expect(cards.locator("h2")).to_have_text([each.error for each in found.failures])
    expect(cards.locator(".badge")).to_have_text([each.trend for each in found.failures])
    expect(page.get_by_text("Left out:")).to_contain_text("1 error of steps that only one attempt met")
    expect(cards.filter(has_text="Connection refused")).to_contain_text("The cause was outside the tasks")
    card, gone = cards.filter(has_text=GONE), next(each for each in found.failures if each.error == GONE)
    expect(card).to_contain_text("3 tasks and 12 steps, in 12 attempts, of which 3 failed")
    expect(card.locator("svg text")).to_have_text([str(each) for each in gone.counts if each])
    expect(card.locator(".steps")).to_contain_text("systemctl restart")

    card.get_by_role("link", name="See its attempts").click()
    expect(page.locator(".mark")).to_have_count(12)
    page.get_by_role("button", name="restart-nginx in night-4: failed").click()
    expect(page.get_by_role("dialog")).to_contain_text(GONE)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="See the lesson").click()
    expect(page.get_by_role("article", name="Lesson")).to_contain_text(gone.lesson)

    page.get_by_role("link", name="Failures").click()
    page.get_by_role("link", name="7 days").click()
    expect(page.get_by_text("No attempt in this span")).to_be_visible()


def test_runs_and_their_comparison_are_those_of_the_command_line(visit, site, operator):
    page = visit(site, "runs")
    runs = json.loads(command(site, "runs", "--json"))["runs"]
    expect(page.locator(".run-name")).to_have_text([run["id"] for run in runs])
    expect(page.locator("tbody tr").first).to_contain_text("+1 / \N{MINUS SIGN}2on 12 of 13")
    page.get_by_role("link", name="Compare night-7 with night-6").click()
    losses = operator.compare("night-6", "night-7", change="lost").tasks
    differed = page.get_by_role("region", name="What differed")
    expect(differed).to_have_count(2)
    for at, loss in enumerate(losses):
        said = [loss.reason, *(each.text for each in loss.differences)]
        expect(differed.nth(at).locator("dd")).to_have_text(said)
    expect(differed.first).to_contain_text("os was rocky-9.4 and is rocky-9.5")
    page.get_by_role("link", name="Not compared 1").click()
    expect(page.get_by_role("article")).to_have_text([re.compile("not tried in night-6")])

    page.get_by_role("link", name="All runs").click()
    page.get_by_role("link", name="night-7", exact=True).click()
    page.get_by_role("link", name="Its errors").click()
    expect(page.get_by_role("heading", name="server version mismatch")).to_be_visible()


def test_an_answer_says_how_it_was_understood_and_a_question_is_never_lost(visit, site, operator):
    page, question = visit(site, "ask", timezone_id="Asia/Kolkata"), "Why did night-7 do worse than night-6?"
    page.get_by_label("Question").fill(question)
    page.reload()
    page.route("**/ask", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_label("Question")).to_have_value(question)
    with page.expect_request("**/ask") as sent:
        page.get_by_role("button", name="Try again").click()
    assert sent.value.post_data_json["timezone"] in ("Asia/Kolkata", "Asia/Calcutta")

    wanted, shown = operator.ask(question), page.get_by_role("article", name="Answer")
    expect(shown).to_contain_text(f"Understood as: {wanted.calls[0].understood}.")
    assert shown.locator("pre").text_content() == wanted.text
    rows = page.get_by_role("region", name="What it rests on").get_by_role("link")
    expect(rows).to_contain_text([each.id for each in wanted.rows])

    page.get_by_label("Question").fill("half a thought")
    rows.first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("night-6")
    page.go_back()
    expect(shown).to_contain_text("night-7 against night-6")
    expect(page.get_by_label("Question")).to_have_value("half a thought")
    ask(page, f"Bake me a cake {MARKUP}")
    expect(shown).to_contain_text([re.compile(f"{MARKUP}.*you can ask it", re.DOTALL)])


def test_a_row_of_each_kind_opens_its_place(visit, site, operator):
    lesson = operator.lessons(query="business hours").lessons[0]
    failure = next(each for each in operator.failures().failures if each.error == GONE)
    packet = operator.why("A-1-renew-cert-1").attempts[0].packets[0]
    fact = operator.facts().remember("The backups go to the attic")
    receipt = operator.forget(user="nobody")
    page = visit(site, "ask")
    for id, place, words in (
        (lesson.id, "Lessons", "Never restart the database"),
        ("night-3", "night-3", "Restart nginx"),
        ("backup-db", "Task", "7 attempts in 7 runs"),
        ("A-7-backup-db-1", "Attempt", "server version mismatch"),
        (failure.id, "Failure", "The attempts that met it"),
        (packet, "Packet", f"Nothing: {operator.why(packet).why_empty}."),
        ("D-2", "Dream", "Memory after D-2"),
        (fact.id, "Facts", "The backups go to the attic"),
        (receipt.id, "Receipt", f"Receipt {receipt.id}"),
    ):
        page.goto(f"{site.url}/#/{site.skill}/ask?q={quote(f'What happened to {id}?')}")
        page.locator(".cited", has=page.get_by_text(id, exact=True)).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(place)
        expect(page.get_by_role("main")).to_contain_text(words)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_the_playbook_of_the_chosen_environment_is_shown_and_downloaded(visit, site, operator):
    operator.teach(f"Always escape {MARKUP}", environment={"os": "rocky-9.5"})
    page = visit(site, "playbook", role="agent")
    preview = page.get_by_role("article", name="Playbook").locator("pre")
    assert preview.text_content() == operator.playbook().text
    page.get_by_label("Environment").select_option(label="os=rocky-9.5")
    expect(preview).to_contain_text("class=planted")
    assert page.locator(".planted").count() == 0
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    assert saved.value.suggested_filename == f"{site.skill}-playbook.md"
    assert saved.value.path().read_text() == operator.playbook({"os": "rocky-9.5"}).text


def test_the_log_names_who_decided_to_those_who_may_know(visit, site, operator, monkeypatch, tmp_path):
    page = visit(site, "lessons", role="reviewer", name="page-reviewer")
    page.get_by_role("button", name="Teach a lesson").click()
    answer(page, "Teach", text="Mind the gap.")
    lesson = page.locator("article", has_text="Mind the gap.")
    expect(lesson).to_contain_text("Taught by page-reviewer")
    id = operator.lessons(query="Mind the gap").lessons[0].id
    dream = operator.why(id).decisions[0].dream
    lesson.locator("section", has_text="Who decided").get_by_role("link").click()
    page.get_by_role("button", name="Revert").click()
    answer(page, "Revert")
    told(page, "was reverted")
    with Memory(url=site.url, token=site.token("reviewer", name="rest-reviewer")) as remote:
        remote.release(dream)
    monkeypatch.setenv("LOGNAME", "shell-account")
    command(site, "dreams", "revert", dream)
    command(site, "dreams", "release", dream)
    command(site, "retire", id)
    command(site, "teach", "Close the door.")

    names = ["page-reviewer", "page-reviewer", "rest-reviewer", *["shell-account"] * 4]
    assert [line.split()[-1] for line in command(site, "dreams", "list").splitlines()[-7:]] == names
    assert [each.by for each in operator.why(dream).decisions] == names[:5]
    assert f"release {dream}, by rest-reviewer" in command(site, "why", id)
    page.goto(f"{site.url}/#/{site.skill}/dream?number={dream.removeprefix('D-')}")
    expect(page.get_by_text("Taught by page-reviewer")).to_contain_text(f"{dream} released by rest-reviewer")

    for client, may_know in (
        (site.client("reviewer"), True),
        (site.client("agent"), False),
        (site.client("admin", user="u1"), False),
    ):
        rest, own = f"/v1/skills/{site.skill}", f"/page/skills/{site.skill}"
        for response in (
            *(client.get(f"{rest}/why", params={"id": each}) for each in (id, dream)),
            client.post(f"{rest}/ask", json={"question": f"What happened to {id}?"}),
            client.get(f"{own}/lesson", params={"id": id}),
            client.get(f"{own}/dream", params={"number": dream.removeprefix("D-")}),
        ):
            assert ("page-reviewer" in response.raise_for_status().text) == may_know, response.url

    command(site, "export", str(tmp_path / "export.jsonl"))
    assert all(name in (tmp_path / "export.jsonl").read_text() for name in names)


def test_the_name_of_a_users_own_token_is_erased_with_the_user(site, operator):
    operator.run(id="own").item("desk", "Tidy my desk", user="u2").record("rm clutter", True)
    operator.dream(graph=False)
    (lesson,) = (each for each in operator.lessons(item="desk").lessons if each.user)
    with Memory(url=site.url, token=site.token("reviewer", user="u2", name="u2-laptop")) as remote:
        remote.retire(lesson.id)
    assert "u2-laptop" in command(site, "dreams", "list")
    operator.forget(user="u2")
    assert "u2-laptop" not in command(site, "dreams", "list")
