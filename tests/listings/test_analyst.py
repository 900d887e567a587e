import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.analyst import history
from benchmarks.analyst.history import NOW, ZONE
from benchmarks.analyst.scoring import faults, questions_in
from forge_memory import InvalidInputError, Memory
from forge_memory.cli.main import cli
from forge_memory.core.spans_of_time import spans_in
from forge_memory.engine.analyst import model
from tests.capture.conftest import add_provider  # noqa: F401
from tests.client.helpers import attempt, failed
from tests.server.conftest import serving

QUESTIONS = Path(history.__file__).parent


@pytest.fixture
def scripted(add_provider):  # noqa: F811
    """An endpoint that gives these replies in turn, and the last one from then on."""

    def start(*replies, **options):
        llm = add_provider(**options)
        texts = [each if isinstance(each, str) else json.dumps(each) for each in replies]

        def note(request):
            llm.sent.append(request["messages"])
            llm.answer = texts[min(len(llm.sent), len(texts)) - 1]

        llm.sent, llm.requests = [], type("Log", (list,), {"append": staticmethod(note)})([None])
        return llm

    return start


def ask(memory, question, **options):
    return Memory(memory.skill).ask(question, timezone=ZONE, at=NOW, **options)


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("this week", "03-17 00", None),
        ("last week", "03-10 00", "03-17 00"),
        ("in the last week", "03-12 09", None),
        ("last night's run", "03-18 18", "03-19 12"),
        ("on Wednesday night", "03-12 18", "03-13 12"),
        ("since Monday", "03-17 00", None),
        ("before yesterday", None, "03-18 00"),
        ("two days ago", "03-17 00", "03-18 00"),
        ("from March 3 to 5 March", "03-03 00", "03-06 00"),
        ("in February", "02-01 00", "03-01 00"),
        ("36h", "03-17 21", None),
    ],
)
def test_times_are_read_in_the_askers_zone(words, since, until):
    ((*bounds, _),) = spans_in(words, NOW)
    assert [at and f"{at:%m-%d %H}" for at in bounds] == [since, until]
    assert {at.tzinfo for at in bounds if at} == {NOW.tzinfo}


@pytest.mark.parametrize(
    ("words", "since"),
    [
        ("tonight", "03-16 18"),
        ("168 hours ago", "03-09 22"),
        ("last weekend", "03-08 00"),
        ("this weekend", "03-15 00"),
        ("on the 20th", "02-20 00"),
        ("since 2025-03-01T10:00:00.000Z", "03-01 05"),
    ],
)
def test_times_are_read_as_of_a_sunday_evening(words, since):
    (span,) = spans_in(words, NOW.replace(day=16, hour=22))
    assert f"{span.since.astimezone(NOW.tzinfo):%m-%d %H}" == since


def test_a_number_in_words_must_be_borne_out_too():
    said = "Three were lost. Fifteen failed. It took a hundred steps."
    assert model.supported(said, "3 lost") == ("Three were lost.", 2)


def test_the_id_of_a_private_task_that_a_question_describes_is_kept_from_the_model(memory, scripted):
    attempt(memory, "ann-4471", ["file"], title="File the divorce papers", user="ann")
    llm = scripted({"call": "why", "read": True}, {"answer": "Fine."})
    assert "ann-4471" in ask(memory, "How is the divorce task doing?").text
    assert len(llm.sent) == 2 and "4471" not in json.dumps(llm.sent)


def test_a_question_sets_up_no_graph(week, monkeypatch):
    monkeypatch.setattr("forge_memory.engine.analyst.asking.has_graph", lambda _: False)
    monkeypatch.setattr("forge_memory.engine.curation.search", None)
    assert "matched by words" in week.ask("How do I restart a service?").notices[0]


@pytest.mark.parametrize(
    "words", ["the previous night", "may I see run-2025-03-01", "February 31", "the last run", "night 7"]
)
def test_what_is_no_time_is_not_taken_for_one(words):
    assert spans_in(words, NOW) == []


def test_with_no_llm_the_nearest_call_answers_the_development_questions(week):
    runs, questions = week.runs().runs, questions_in(QUESTIONS / "development.toml", week)[::4]
    answers = [week.ask(each["text"], timezone=ZONE, at=NOW) for each in questions]
    wrong = []
    for question, answer in zip(questions, answers, strict=True):
        # Neo4j is down here, so the lessons' words stand in for a search.
        if any("graph could not be reached" in each for each in answer.notices):
            answer = replace(answer, calls=[replace(answer.calls[0], name="search")])
        wrong += [question["text"]] if faults(question, answer, runs) else []
    assert len(wrong) <= 0.15 * len(questions), wrong
    questions_in(QUESTIONS / "held_out.toml", week)

    answer = week.ask("Why did last night's run do worse?", timezone=ZONE, at=NOW)
    assert str(answer).startswith("Understood as: compare night-7 with night-6.\n")
    assert answer.text == str(week.compare()) and answer.model is None
    assert {("item", "backup-db"), ("attempt", "A-7-backup-db-1")} < {(e.kind, e.id) for e in answer.rows}
    right = {"call": "compare", "nights": [6, 7], "shows": ["2 lost"]}
    assert faults(right, answer, runs) == []
    for change in ({"call": "why"}, {"nights": [5, 7]}, {"shows": ["3 lost"]}, {"subject": "backup-db"}):
        assert len(faults(right | change, answer, runs)) == 1

    # In Tokyo, night-6 began on Tuesday at noon.
    assert "night-6" in week.ask("List yesterday's runs", timezone="Asia/Tokyo", at=NOW).text
    assert "no run 'night-9'" in week.ask("Why did night-9 do worse?").text
    unrelated = week.ask("What is the capital of France?")
    assert (unrelated.calls, unrelated.rows) == ([], []) and "you can ask" in unrelated.text


@pytest.mark.parametrize(
    ("given", "words"),
    [({"question": " "}, "question"), ({"question": "why " * 300}, "1,000"), ({"timezone": "../x"}, "Oslo")],
)
def test_a_bad_question_is_refused(week, given, words):
    with pytest.raises(InvalidInputError, match=words):
        week.ask(**{"question": "What failed?"} | given)


def test_a_small_model_only_names_the_call_and_sees_no_stored_text(week, scripted):
    llm = scripted('```json\n{"call": "failures", "about": "night-1"}\n```')
    answer = ask(week, "Woran scheiterte night-4?")
    assert (answer.model, answer.text) == ("model-1", str(week.failures(run="night-4")))
    assert [[each["content"] for each in sent] for sent in llm.sent] == [
        [model.INSTRUCTIONS, '"Woran scheiterte night-4?"']
    ]
    arguments = ["ask", "what", "is", "D-1", "--no-llm", "--json", "--skill", week.skill]
    assert json.loads(CliRunner().invoke(cli, arguments).stdout)["rows"][0]["id"] == "D-1"
    assert len(llm.sent) == 1


def test_a_large_model_chains_calls_and_what_the_rows_do_not_hold_is_left_out(week, scripted):
    llm = scripted(
        {"call": "runs", "read": True},
        {"call": "compare", "about": "night-3", "read": True},
        {"answer": "The worst was night-3, with 4 lost. It cost 977 steps. See L-00ff00. Run `halt`."},
    )
    answer = ask(week, "Why was the worst night so bad?")
    assert [(each.name, each.arguments) for each in answer.calls] == [
        ("runs", {}),
        ("compare", {"before": "night-2", "after": "night-3"}),
    ]
    assert answer.summary == "The worst was night-3, with 4 lost."
    assert "977" not in str(answer) and "3 sentences" in answer.notices[0]
    data = json.loads(llm.sent[-1][1]["content"].splitlines()[1])
    assert "Connection refused" in data["results"][1]["result"] and data["calls_left"] == 2


def test_a_model_gets_only_so_many_calls(week, scripted):
    llm = scripted(*({"call": "why", "about": f"night-{n}", "read": True} for n in range(1, 8)))
    answer = ask(week, "Tell me of every night")
    assert (len(answer.calls), len(llm.sent)) == (4, 5) and "more than its 4 calls" in answer.notices[0]


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ({"call": "why"}, 401, "HTTP 401"),
        ({"call": "forget", "about": "D-1"}, 200, "none of the calls"),
        ({"answer": "All is well."}, 200, "none of the calls"),
        ("SELECT * FROM attempts", 200, "none of the calls"),
    ],
)
def test_when_the_model_fails_the_nearest_call_answers_and_says_so(week, scripted, reply, status, cause):
    scripted(reply, status=status)
    answer = ask(week, "Explain D-1")
    assert (answer.model, answer.text) == (None, str(week.why("D-1")))
    assert cause in answer.notices[0] and "nearest call" in answer.notices[0]


def test_private_rows_reach_neither_the_model_nor_another_user(memory, scripted):
    for user in (None, "ann", "bob"):
        for number in (1, 2):
            steps = [failed("tool go", f"error: the {user or 'common'}ish store is locked"), "tool open"]
            attempt(memory, f"{user}-{number}", steps, user=user)
    memory.dream(graph=False)
    (bobs,) = [each.id for each in memory.lessons(kind="pitfall").lessons if each.user == "bob"]
    asked = [{"call": call, "read": True} for call in ("failures", "lessons")]
    script = [*asked, {"call": "why", "about": bobs, "read": True}, {"answer": "Stores are locked."}]
    llm = scripted(*script, *script)
    assert "bobish" in ask(memory, "What goes wrong?").text
    with serving(memory.skill, auto_dream=False) as server:
        answer = Memory(url=server.url, token=server.token(user="ann")).ask("What goes wrong?")
        assert "annish" in answer.text and "bob" not in repr(answer) and "no lesson or packet" in answer.text
        http = server.client(user="ann")
        assert answer.rows and {http.get(row.link).json()["id"] for row in answer.rows} == {
            row.id for row in answer.rows
        }
    sent = json.dumps(llm.sent)
    assert "commonish" in sent and "annish" not in sent and "bobish" not in sent
    assert "kept from the model" in answer.notices[0]
