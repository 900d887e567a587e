import gzip
from datetime import UTC, datetime

import pytest

from dream.text.reflections import advice_id
from forge_memory import NotFoundError

LINE = {
    "run": "r1",
    "item": "disk",
    "title": "Free the disk",
    "actions": ["rm -r /tmp/cache"],
    "passed": True,
}


def test_a_repeat_adds_nothing_but_equal_lines_are_two_attempts(command, write):
    lines = [
        LINE,
        LINE | {"title": "Free up the disk"},
        LINE | {"passed": False, "reflection": "Look first."},
    ]
    assert command("import", write("a.jsonl", *lines))["added"] == {
        "attempts": 3,
        "verdicts": 3,
        "reflections": 1,
    }
    before = command.tables()
    packed = gzip.compress(write("a.jsonl", *lines).read_bytes())
    assert command("import", "-", stdin=packed)["attempts"] == 3
    assert command.tables() == before
    assert command("import", write("grown.jsonl", *lines, LINE))["added"]["attempts"] == 1


def test_bad_lines_are_reported_and_good_ones_stored(command, write):
    path = write(
        "a.jsonl", "{oops", LINE, {"actions": []}, LINE | {"passed": "perhaps"}, "", "[1]", LINE | {"item": 7}
    )
    report = command("import", path, exit_code=1)
    causes = {each["line"]: each["cause"] for each in report["problems"]}
    assert list(causes) == [1, 3, 4, 6] and "item" in causes[3] and "perhaps" in causes[4]
    assert [each.item for each in command.attempts()] == ["disk", "7"]
    assert f"{path}, line 4: passed must be" in command.run("import", path).stderr


def test_a_good_line_after_many_bad_ones(command, write):
    report = command("import", write("a.jsonl", *["oops", {"a": 1}] * 100, LINE), exit_code=1)
    assert (report["attempts"], report["rejected"]) == (1, 200)


def test_lines_without_times_keep_their_order(command, write):
    command("import", write("a.jsonl", *(LINE | {"output": str(n)} for n in range(150))))
    assert command.sql("SELECT output FROM attempts ORDER BY at, id") == [(str(n),) for n in range(150)]


def test_the_optional_fields(command, write):
    call = {"tool": "login", "args": {"password": "hunter2"}, "ok": "no"}
    line = LINE | {
        "id": "mine",
        "At": "13 Apr 2026",
        "score": "80%",
        "target": "vm1",
        "user": "ann",
        "pased": 1,
    }
    path = write("a.jsonl", line | {"actions": [call], "shown": ["Look first."]}, LINE | {"passed": None})
    report = command("import", path, "--env", "os=rocky")
    first, second = command.attempts()
    assert (first.id, first.score, first.target, first.user) == ("mine", 0.8, "vm1", "ann")
    assert (first.at, first.environment) == (datetime(2026, 4, 13, tzinfo=UTC), {"os": "rocky"})
    assert first.actions == [{"tool": "login", "args": {"password": "[MASKED]"}, "ok": False}]
    assert command.sql("SELECT shown FROM attempts WHERE id = 'mine'") == [
        ([advice_id("Look first.", "ann")],)
    ]
    assert second.passed is None and report["ignored_fields"] == ["pased"]


def test_an_id_takes_a_late_verdict_but_no_other_content(command, write):
    command("import", write("a.jsonl", LINE | {"id": "x", "passed": None}))
    path = write("b.jsonl", LINE | {"id": "x", "actions": ["true"]}, LINE | {"id": "x"})
    assert "other content" in command("import", path, exit_code=1)["problems"][0]["cause"]
    assert [(each.actions, each.passed) for each in command.attempts()] == [(LINE["actions"], True)]


def test_what_is_imported_is_recalled(command, write):
    command("import", write("a.jsonl", LINE))
    assert command.memory.recall("Free the disk").lessons[0].procedure == LINE["actions"]


def test_a_wrong_file_creates_no_skill(command, write):
    assert (
        "no known format" in command("import", write("a.json", {"a": 1}), exit_code=1)["problems"][0]["cause"]
    )
    assert "no attempts" in command.error("import", write("empty.jsonl"))
    with pytest.raises(NotFoundError):
        command.attempts()
