"""The sample sets, against the counts that came with them."""

import hashlib
import json
from collections import Counter

import pytest

PREFIX = "xccdf_org.ssgproject.content_rule_"


def test_the_gemma_forge_sample(command, shared_data):
    folder = shared_data / "gemma-forge"
    expected = json.loads((folder / "expected.json").read_text())
    report = command("migrate", *(folder / name for name in expected["databases"]), "--logs", folder / "runs")
    assert report["verified"] and report["set_aside"] == 0
    assert report["source"] == sum(
        (Counter(each["tables"]) for each in expected["databases"].values()), Counter()
    )
    kinds = sum((Counter(each["event_types"]) for each in expected["logs"].values()), Counter())
    assert dict(command.sql("SELECT kind, count(*) FROM events WHERE kind !~ '^store_' GROUP BY 1")) == kinds
    for run in expected["runs"]:
        passes = Counter(each.passed for each in command.attempts(run=run["db_run_id"]))
        log = run.get("log") or {"passed": run["db"]["completed"], "failed": run["db"]["real_attempt_rows"]}
        assert passes == {True: log["passed"], False: log["failed"]}
    for name, checksum in expected["sha256"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum

    memory = command.memory
    memory.dream(graph=False)
    lesson = (
        "SELECT data->>'lesson' FROM events WHERE kind = 'store_lessons' AND origin->>'file' ~ 'stig-rhel9'"
    )
    numbers = expected["lesson_ids_by_story"]["rpm_flood"]
    flood = {text for (text,) in command.sql(f"{lesson} AND (origin->'rowid')::int = ANY(%s)", numbers)}
    with memory.run({"os": "rocky-9.4"}) as run:
        packets = {id: run.item(id).recall() for id in {each.item for each in command.attempts()}}
    assert len(flood) > 20 and not [
        text for text in flood for each in packets.values() if text[:70] in each.text
    ]
    sudo = packets[f"{PREFIX}sudo_remove_nopasswd"].lessons[0]
    assert "whoami" in sudo.procedure[0] and "whoami" in str(memory.why(sudo.id))
    notes = memory.recall(
        "the scan fails", error="error: cannot open Packages database in /var/lib/rpm"
    ).lessons
    assert "outside cause" in str(memory.why(next(each.id for each in notes if each.kind == "incident")))


@pytest.mark.parametrize(
    ("path", "passed", "failed", "without_verdict", "actions"),
    [
        ("reflexion/hotpotqa.jsonl.gz", 53, 357, 0, 1708),
        ("reflexion/alfworld.jsonl.gz", 134, 200, 0, 0),
        ("tau-bench", 84, 116, 0, 1164),
        ("mini-swe-agent/v1", 5, 5, 0, 375),
        ("mini-swe-agent/v1.1", 9, 9, 2, 1477),
        ("atif/golden", 0, 0, 6, 16),
        ("atif/examples", 0, 0, 5, 10),
        ("atif/results", 1, 2, 0, 0),
    ],
)
def test_the_trajectory_samples(command, shared_data, path, passed, failed, without_verdict, actions):
    command("import", shared_data / path)
    found = command.attempts()
    assert Counter(each.passed for each in found) == +Counter(
        {True: passed, False: failed, None: without_verdict}
    )
    assert sum(len(each.actions) for each in found) == actions
