"""From a transcript to the inbox, through local endpoints and real Postgres."""

import io
import json
import secrets
from pathlib import Path

import pytest
from click.testing import CliRunner

from forge_memory import InvalidInputError
from forge_memory.capture.capturing import capture
from forge_memory.capture.reading import read_stream
from forge_memory.cli.main import cli
from forge_memory.core.settings import Settings
from forge_memory.stack.models import endpoints

SAMPLES = Path(__file__).parent / "samples"
CHAT = (SAMPLES / "chat.txt").read_text("utf-8")
CITY = {
    "text": "The user lives in Zürich.",
    "line": 1,
    "quote": "I live in Zürich",
    "key": "city",
    "value": "Zürich",
}
CHOICE = {"text": "They chose Postgres 16.", "kind": "decision", "line": 6, "quote": "go with Postgres 16"}


@pytest.fixture
def reviewer(shared):
    return shared.facts(f"user-{secrets.token_hex(4)}")


@pytest.fixture
def take(shared, reviewer):
    def taken(text=CHAT, name="chat.txt", **options):
        transcript = read_stream(io.BytesIO(text.encode()), name)
        return capture(
            shared.facts(reviewer.user, gate=True), transcript, Settings.from_environment(), **options
        )

    return taken


def new(report):
    return [each.text for each in report.proposals if each.new]


def test_proposals_wait_with_their_source_line_until_approved(take, reviewer):
    assert (take(dry_run=True).proposed, reviewer.list()) == (4, [])
    report = take((SAMPLES / "claude.json").read_text("utf-8"))
    assert (report.extractors, report.proposed, reviewer.search("Postgres")) == (["rules"], 4, [])
    fact = reviewer.approve(report.proposals[2].id)
    assert (fact.kind, fact.session, str(fact.created_at.date())) == ("decision", "Migration", "2025-02-19")
    assert "message 5, line 1: Okay, let's go with Postgres 16." in fact.tags
    assert [each.id for each in reviewer.search("Postgres")] == [fact.id]


def test_nothing_is_proposed_twice_whatever_became_of_it(take, reviewer):
    approved, rejected, forgotten, edited = (each.id for each in take().proposals)
    assert take().proposed == 0
    reviewer.approve(approved)
    reviewer.reject(rejected)
    reviewer.forget(forgotten)
    reviewer.approve(edited, text="The deadline is 13 March.")
    longer = f"Saved on Monday\n\n{CHAT}User: My dog is called Rex.\n"
    assert new(take(longer, "renamed.txt")) == ["My dog is called Rex."]


def test_a_line_whose_fact_has_ended_is_news_again(take, reviewer):
    leeds, york = "I live in Leeds.", "I moved to York."
    for said in (leeds, york):
        reviewer.approve(take(said).proposals[0].id)
    assert take(f"{leeds}\n{york}").proposals[0].new is False
    [again] = take(leeds).proposals
    assert again.new and take(leeds).proposed == 0
    reviewer.forget(again.id)
    assert take(leeds).proposed == 0


def test_a_model_that_words_it_differently_proposes_nothing_twice(take, add_provider):
    llm = add_provider([CITY])
    assert new(take()) == [CITY["text"]]
    llm.answer = [CITY | {"text": "Home is Zürich."}]
    assert take().proposed == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 500}, "HTTP 500"),
        ({"status": 401, "body": b'{"error": {"message": "bad key key-of-1"}}'}, "HTTP 401"),
        ({"manner": "silent"}, "no answer within 1 s"),
        ({"manner": "trickle"}, "no answer within 1 s"),
        ({"body": b"<html>"}, "malformed"),
        ({"body": b'{"choices": []}'}, "malformed"),
        ({"answer": None}, "malformed"),
        ({"answer": '{"proposals": [{"text": "cut sh'}, "malformed"),
        ({"answer": [{"text": "No line or quote"}]}, "malformed"),
        ({"answer": [CITY | {"quote": "I live in Paris"}]}, "bears out nothing"),
    ],
)
def test_the_chain_falls_through(take, add_provider, monkeypatch, fault, cause):
    if "manner" in fault:
        monkeypatch.setenv("FORGE_MEMORY_LLM_TIMEOUT", "1")
    add_provider(**fault)
    second = add_provider(f"<think>hm</think>Here:\n```json\n{json.dumps({'proposals': [CITY]})}\n```")
    third = add_provider()
    report = take()
    assert (report.extractors, new(report)) == (["provider 2 (model-2)"], [CITY["text"]])
    assert cause in report.warnings[0] and "key-of" not in repr(report)
    assert (second.keys, third.requests) == (["Bearer key-of-2"], [])


def test_rules_stand_in_when_every_provider_fails_and_a_dead_one_is_asked_once(take, add_provider):
    llm = add_provider(status=404)
    report = take(CHAT + "Assistant: And so on.\n" * 500)
    assert (report.extractors, report.proposed, len(llm.requests)) == (["rules"], 4, 1)


def test_a_provider_that_asks_to_wait_is_waited_for(take, add_provider, monkeypatch):
    monkeypatch.setattr(endpoints, "sleep", (pauses := []).append)
    add_provider([CITY], throttled=3)
    report = take()
    assert (new(report), report.warnings, pauses) == ([CITY["text"]], [], [15] * 3)


def test_a_malformed_proposal_costs_only_itself(take, add_provider):
    add_provider([None, {"text": "No quote"}, CITY | {"kind": None, "line": None}, CHOICE])
    report = take()
    assert new(report) == [CITY["text"], CHOICE["text"]]
    assert report.warnings == ["Dropped a finding of provider 1 (model-1) that was malformed. (2 times)"]


def test_a_line_that_was_captured_without_its_time_does_not_come_back_with_it(take, reviewer):
    said = [{"role": "user", "content": text} for text in ("I live in Oslo.", "I work at Acme.")]
    edited, forgotten = (each.id for each in take(json.dumps(said)).proposals)
    reviewer.approve(edited, text="Home is Bergen.")
    reviewer.forget(forgotten)
    assert take(json.dumps([each | {"timestamp": "2023-05-08"} for each in said])).proposed == 0


def test_findings_are_checked_against_the_transcript(take, add_provider, reviewer):
    add_provider(
        [
            CITY | {"line": 99, "value": "Paris"},
            CHOICE | {"text": "They chose Postgres 17."},
            CHOICE | {"text": "Owns a yacht."},
            {"text": "Postgres is an option.", "line": 5, "quote": "You could move to Postgres"},
        ]
    )
    report = take()
    assert [(each.line, each.key) for each in report.proposals] == [(1, None), (5, None)]
    assert [each.basis for each in reviewer.list()] == ["claim", "inference"]
    assert "does not bear out. (2 times)" in report.warnings[0]


def test_a_second_opinion_shows_differences_but_not_other_wording(take, add_provider):
    add_provider([CITY, CHOICE])
    denial = CHOICE | {"text": "They did not choose Postgres 16."}
    add_provider([CITY | {"text": "Zürich is where the user lives.", "key": None}, denial])
    report = take(second_opinion=True)
    (difference,) = report.differences
    assert (difference.line, difference.first, difference.second) == (6, [CHOICE["text"]], [denial["text"]])
    assert new(report) == [CITY["text"], CHOICE["text"], denial["text"]]


def test_a_second_opinion_needs_a_provider(take):
    report = take(second_opinion=True)
    assert report.differences is None and "FORGE_MEMORY_LLM_URL" in report.warnings[0]


def test_what_reaches_a_provider_is_masked_and_bounded(take, add_provider):
    llm = add_provider()
    take(rules_only=True)
    with pytest.raises(InvalidInputError, match="limit is 1"):
        take("Some words.\n" * 500, most_passages=1)
    with pytest.raises(InvalidInputError, match="No conversation has 'taxes'"):
        take(title="taxes")
    assert llm.requests == []
    take("Use password=hunter22\n-----BEGIN PRIVATE KEY-----\nMIIabc\n-----END PRIVATE KEY-----\nThanks")
    sent = json.dumps(llm.requests)
    assert "Thanks" in sent and "hunter22" not in sent and "MIIabc" not in sent


def test_the_command(skill, add_provider):
    add_provider([CITY])
    result = CliRunner().invoke(cli, ["capture", "-", "--skill", skill, "--second-opinion"], input=CHAT)
    assert 'stdin, line 1, user: "I live in Zürich"' in result.stdout
    assert "rules: We use MySQL 5.7 today." in result.stdout
    again = CliRunner().invoke(cli, ["capture", str(SAMPLES / "chat.txt"), "--skill", skill, "--json"])
    assert json.loads(again.stdout)["proposed"] == 0


def test_the_route_takes_a_body_or_a_form_and_holds_a_token_to_its_user(server, memory):
    path, client = f"/v1/skills/{server.skill}/capture", server.client(user="ana")
    assert client.post(path, content=CHAT).json()["proposed"] == 4
    uploaded = client.post(path, files={"file": ("notes.txt", "I work at Acme.")}).json()
    assert [(each["conversation"], each["state"]) for each in uploaded["proposals"]] == [
        ("notes.txt", "proposed")
    ]
    assert client.post(path, params={"user": "bo"}, content=CHAT).status_code == 403
    assert server.client(skills=["other"]).post(path, content=CHAT).status_code == 403
    assert server.anonymous().post(path, content=CHAT).status_code == 401
    assert "no text" in client.post(path, content=b"").json()["message"]
    assert "no file" in client.post(path, files={"other": b"x"}).json()["message"]
    assert [each.user for each in memory.inbox()] == ["ana"] * 5


def test_with_the_gate_off_the_route_stores_at_once(serve, memory):
    with serve(memory.skill, gate=False, auto_dream=False) as server:
        server.client().post(f"/v1/skills/{memory.skill}/capture", content="I live in Oslo.")
    assert [each.state for each in memory.facts().list()] == ["current"]
