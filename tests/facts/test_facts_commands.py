"""The commands, and importing."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from forge_memory import ConflictError, InvalidInputError, NotFoundError
from forge_memory.cli.main import cli

CSV = """Who;Content;Topic;Source;Valid From;Said;Confidence;Tags
ann;Lives in Rome;city;chat;2024-03-01;2024-03-02;;home|eu
ann;Lives in Paris;city;chat;2019-01-01;2019-01-05;0,9;
ann;The port is 80;port;wiki;;;;
ann;The port is 443;port;wiki;;;;
bob;=HYPERLINK("x");;;;;;
bob;thanks;;;;;;
"""
MAPPING = ["--map=user=Who", "--map=text=Content", "--map=key=Topic", "--map=at=Said"]


@pytest.fixture
def run(memory):
    def invoke(*arguments, as_json=True):
        command = ["facts", *map(str, arguments), "--skill", memory.skill, *["--json"] * as_json]
        result = CliRunner().invoke(cli, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if as_json else result.stdout

    return invoke


def test_a_reviewer_works_from_the_command_line(run):
    fact = run("remember", "The demo is on Friday", "--user=u1", "--key=demo", "--tag=work", "--propose")
    assert "proposed (remember)" in run("inbox", as_json=False)
    assert run("search", "demo", "--user=u1") == []
    assert run("approve", fact["id"])["state"] == "current"
    new = run("correct", fact["id"], "The demo is on Monday")
    assert [each["id"] for each in run("search", "--tag=work", "--user=u1")] == [new["id"]]
    assert "Current:\n- The demo is on Monday" in run("context", "demo", "--user=u1", as_json=False)
    assert "never true" in run("why", fact["id"], as_json=False)
    assert [each["id"] for each in run("list", "--state=superseded", "--user=u1")] == [fact["id"]]
    assert [run(verb, new["id"])["state"] for verb in ("archive", "restore")] == ["archived", "current"]
    other = run("remember", "Owns a yacht", "--user=u1", "--propose")
    assert run("reject", other["id"], "--reason=unlikely")["reason"] == "unlikely"
    assert run("retention", "--state=rejected", "--days=0") == [
        {"state": "rejected", "days": 0, "kind": None}
    ]
    assert run("upkeep", "--dry-run")["erased"] == 1
    assert "Erased facts: 1" in run("forget", new["id"], as_json=False)
    assert "forget" in run("audit", "--user=u1", as_json=False)


def test_an_import_keeps_times_and_conflicts_and_can_be_checked_and_taken_back(run, memory, tmp_path):
    (path := tmp_path / "facts.csv").write_text(CSV, encoding="utf-16")
    ann = memory.facts("ann")
    earlier = ann.remember("Lives in Oslo", key="city", valid_from="2015-01-01")
    tried = run("import", path, *MAPPING, "--dry-run")
    assert (tried["rows"], tried["added"], len(ann.list())) == (6, 5, 1)
    with pytest.raises(ConflictError, match="differ"):
        run("import", path, *MAPPING, "--check")

    done = run("import", path, *MAPPING)
    assert done["states"] == tried["states"] == {"current": 2, "disputed": 2, "historical": 1}
    assert done["rejected"] == ["line 7: it is only a greeting or an acknowledgement."]
    (paris,) = ann.search(key="city", known_at="2020-01-01")
    assert (paris.text, paris.confidence, ann.search(key="city")[0].tags) == (
        "Lives in Paris",
        0.9,
        ["home", "eu"],
    )
    assert memory.facts("bob").list()[0].text == '=HYPERLINK("x")'
    assert run("import", path, *MAPPING, "--check")["differences"] == []
    assert run("import", path, *MAPPING)["added"] == 0

    assert run("rollback", done["id"])["removed"] == 5
    assert [(each.id, each.state) for each in ann.list()] == [(earlier.id, "current")]
    with pytest.raises(NotFoundError):
        run("rollback", done["id"])


def test_sqlite_and_json_lines_give_the_same(run, tmp_path):
    rows = [("The fee is 5", "fee", 5, 1_600_000_000), ("The fee is 6", "fee", 6.0, 1_700_000_000)]
    with closing(sqlite3.connect(tmp_path / "old.db")) as database, database:
        database.executescript('CREATE TABLE other (x); CREATE TABLE "my ""notes""" (text, key, value, at)')
        database.executemany('INSERT INTO "my ""notes""" VALUES (?, ?, ?, ?)', rows)
    lines = (json.dumps(dict(zip(("text", "key", "value", "at"), row, strict=True))) for row in rows)
    (tmp_path / "old.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    with pytest.raises(InvalidInputError, match=r'--table\. It has: other, my "notes"'):
        run("import", tmp_path / "old.db")
    first = run("import", tmp_path / "old.db", "--table", 'my "notes"', "--user=u1")
    second = run("import", tmp_path / "old.jsonl.gz", "--user=u1")
    assert (first["states"], second["id"], second["present"]) == (
        {"current": 1, "historical": 1},
        first["id"],
        2,
    )


def test_malformed_import(run, memory, tmp_path):
    lines = ['{"text": "Has a cat"}', '{"text": "cut', '{"text": "Has a dog", "at": "01/02/2024"}', "[1]"]
    lines += ['{"text": "Has a fox", "at": "2999-01-01"}']
    (path := tmp_path / "bad.jsonl").write_text("\n".join(lines))
    with pytest.raises(InvalidInputError, match=r"(?s)4 bad rows.*line 2.*line 3.*ambiguous.*line 4.*line 5"):
        run("import", path)
    with pytest.raises(InvalidInputError, match=r"no column 'body'\. It has: text, at"):
        run("import", path, "--map=text=body")
    assert memory.facts().list() == []
    report = run("import", path, "--skip-bad")
    assert (report["added"], len(report["rejected"])) == (1, 4)
