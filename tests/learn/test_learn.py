"""From a folder of logs to a playbook, and again."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest

from forge_memory import InvalidInputError, Memory
from forge_memory.core.reading import files
from forge_memory.core.settings import Settings
from forge_memory.engine import transaction
from forge_memory.importers.learning import dreamer, ledger, reading
from forge_memory.postgres import dreams
from forge_memory.postgres.skills import drop_skill, list_skills
from tests.learn.logs import NOT_FOUND, claude_session, write

NAMES = ("ant", "bee", "cow")


@pytest.fixture
def logs(tmp_path):
    for name in NAMES:
        write(tmp_path / "logs" / f"{name}.jsonl", claude_session(name))
    return tmp_path / "logs"


@pytest.fixture
def learn(run, logs, skill, monkeypatch):
    """Returns the report, with the playbook's text and the names of the files that were parsed."""
    parsed, records = [], files.records
    monkeypatch.setattr(files, "records", lambda path: parsed.append(path.stem) or records(path))

    def again(*words, status=0):
        parsed.clear()
        said = json.loads(run("learn", logs, "--skill", skill, "--json", *words, status=status).stdout)
        new = said["read"]["added"]["attempts"]
        return said["read"] | {"new": new, "text": said["playbook"]["text"], "parsed": [*parsed]}

    yield again
    (Settings.from_environment().home / "learned" / f"{skill}.json").unlink(missing_ok=True)


def commands(skill):
    with Memory(skill) as memory:
        return sorted(str(step) for each in memory.attempts() for step in each.actions)


def test_it_prints_the_playbook_and_then_reads_only_what_is_new(run, learn, logs, skill, monkeypatch):
    write(logs / "dog.jsonl", claude_session("dog")[:4])
    for other in ("memory/MEMORY.md", "ant/tool-results/out.json", "sessions-index.json", "settings.json"):
        write(logs / other, [{"some": "thing"}])
    first = run("learn", logs, "--skill", skill)
    assert first.stdout == run("playbook", "--skill", skill).stdout
    assert NOT_FOUND in first.stdout and "python3" in first.stdout
    assert "Read 4 attempts, 4 of them new. Left out: 4 files that hold no log" in first.stderr
    assert "Reading: " in first.stderr and "Dreaming: 0 of 4" in first.stderr and "\r" not in first.stderr

    second = learn()
    assert (second["parsed"], second["unchanged_files"], second["skipped_files"]) == ([], 4, 4)
    assert second["text"].rstrip() == first.stdout.rstrip()

    write(logs / "dog.jsonl", claude_session("dog")[4:])
    grown = learn()
    assert (grown["parsed"], grown["rejected"]) == (["dog"], 0)
    assert len(commands(skill)) == len(set(commands(skill))) == 12
    assert "4 of 4 tasks" in grown["text"]

    monkeypatch.setattr(ledger, "_readers", lambda: "another release")
    again = learn()
    assert (len(again["parsed"]), again["new"], again["text"]) == (5, 0, grown["text"])
    (Settings.from_environment().home / "learned" / f"{skill}.json").write_text('{"files": 3}')
    assert len(learn()["parsed"]) == 5


def test_a_skill_that_was_dropped_or_restored_gets_what_it_lacks(run, learn, logs, skill, postgres_url):
    learn()
    run("export", logs.parent / "earlier.jsonl", "--skill", skill)
    write(logs / "dog.jsonl", claude_session("dog"))
    whole = learn()["text"]
    drop_skill(postgres_url, skill)
    run("import", logs.parent / "earlier.jsonl", "--skill", skill)
    restored = learn()
    assert (restored["new"], restored["text"]) == (1, whole)
    drop_skill(postgres_url, skill)
    assert learn()["new"] == 4


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_what_was_forgotten_stays_out(learn, logs, skill, monkeypatch):
    said = "Always rebuild the index before a search"
    private = {"item": "mine", "user": "u", "actions": ["mail u"], "at": "2025-03-01T00:00:00Z"}
    write(logs / "own.jsonl", [private, {"item": "t", "actions": ["x"], "passed": False, "reflection": said}])
    learn()
    with Memory(skill) as memory:
        ant, bee, *_ = memory.attempts()
        memory.forget(attempt=ant.id)
        memory.forget(item=bee.item)
        memory.forget(user="u")
        memory.forget(lesson=memory.run().item("t").recall().lessons[0].id)
    left = commands(skill)
    assert learn()["new"] == 0
    write(logs / "fork.jsonl", [line | {"sessionId": "fork"} for line in claude_session("bee")])
    assert learn()["new"] == 0
    monkeypatch.setattr(ledger, "_readers", lambda: "another release")
    again = learn()
    assert (again["forgotten_attempts"], again["added"]) == (3, dict.fromkeys(again["added"], 0))
    assert commands(skill) == left

    write(logs / "own.jsonl", [private | {"at": (datetime.now(UTC) + timedelta(minutes=1)).isoformat()}])
    assert learn()["new"] == 1


def test_files_are_read_again_while_one_is_broken_or_may_yet_get_its_verdict(learn, logs):
    write(logs / "broken.jsonl", [{"item": "t", "actions": ["x"]}, {"item": "t", "passed": "perhaps"}])
    steps = [
        {"role": "user", "content": "Mend it"},
        {"role": "assistant", "content": "```bash\nmake\n```"},
        {"role": "user", "content": "<returncode>0</returncode>\n<output>\nok</output>"},
    ]
    trajectory = {"trajectory_format": "mini-swe-agent-1", "instance_id": "a__b-1", "messages": steps}
    write(logs / "a__b-1" / "a__b-1.traj.json", [trajectory | {"info": {}}])
    assert learn(status=1)["rejected"] == 1
    write(logs / "a__b-1" / "report.json", [{"a__b-1": {"resolved": True, "patch_exists": True}}])
    again = learn(status=1)
    assert (again["rejected"], again["added"]["verdicts"], again["unchanged_files"]) == (1, 1, 3)


def test_full_batches_are_dreamt_while_the_rest_is_read(learn, logs, skill, run, monkeypatch):
    monkeypatch.setattr(dreams, "BATCH_BYTES", 10_000)
    monkeypatch.setattr(dreamer, "_SECONDS_BETWEEN_LOOKS", 0.02)
    write(logs / "dog.jsonl", claude_session("dog"))
    write(logs / "eel.jsonl", claude_session("eel"))
    began, run_stages, read = threading.Event(), transaction.run_stages, reading.NewLogs._file
    monkeypatch.setattr(transaction, "run_stages", lambda *given: began.set() or run_stages(*given))

    def waiting(self, path, *rest, **named):
        assert path.stem != "eel" or began.wait(120)
        read(self, path, *rest, **named)

    monkeypatch.setattr(reading.NewLogs, "_file", waiting)
    assert "5 of 5 tasks" in learn()["text"]
    listed = json.loads(run("dreams", "list", "--skill", skill, "--json").stdout)
    assert [each["attempts"] for each in listed] == [2, 2, 1]


def test_an_interrupted_run_is_finished_by_the_next(run, learn, logs, skill, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(transaction, "run_stages", interrupt)
        assert "Aborted!" in run("learn", logs, "--skill", skill, status=1).stderr
    again = learn()
    assert again["parsed"] == [] and "3 of 3 tasks" in again["text"]


def test_a_folder_with_no_logs_makes_no_skill(run, tmp_path, skill, postgres_url):
    write(tmp_path / "settings.json", [{}])
    with pytest.raises(InvalidInputError, match="There are no attempts in"):
        run("learn", tmp_path, "--skill", skill)
    assert skill not in list_skills(postgres_url)
