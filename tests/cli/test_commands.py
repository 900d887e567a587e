import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import psycopg

from forge_memory.cli.main import cli
from tests.client.helpers import attempt

ROOT = Path(__file__).parents[2]


def test_skills_and_their_credentials(skill, command, postgres_url):
    spelled = skill.upper().replace("_", "-")
    assert command("skill", "create", spelled, "--json") == {"skill": skill, "created": True}
    assert skill in command("skill", "list", "--json")
    ((export, setting),) = map(shlex.split, command("env", "--skill", skill).splitlines())
    name, _, url = setting.partition("=")
    assert (export, name) == ("export", "FORGE_MEMORY_POSTGRES_URL")
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT current_user").fetchone() == (f"forge_{skill}",)
    assert command("env", "--json")["FORGE_MEMORY_POSTGRES_URL"] == postgres_url
    assert "--yes" in command("skill", "drop", skill, fails=True)
    command("skill", "drop", skill, "--yes")
    assert "no skill" in command("recall", "x", "--skill", skill, fails=True)
    assert "reserved" in command("skill", "create", "pg_x", fails=True)


def test_the_tool_that_bootstraps_a_skill(skill):
    said = subprocess.check_output([sys.executable, ROOT / "tools" / "bootstrap_skill.py", skill], text=True)
    assert said == f"Created {skill}.\n"


def test_with_urls_set_nothing_is_fetched_or_started(skill, command, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    command("up")
    assert [(each["managed"], each["running"]) for each in command("status", "--json")] == [
        (False, True),
        (False, False),
    ]
    assert list(tmp_path.iterdir()) == []


def test_reading_and_curating_lessons(memory, command):
    attempt(
        memory,
        "disk",
        ["journalctl --vacuum-size=1G"],
        reflection="Trim \x1b]0;it\x07",
        title="The disk is full",
    )
    on = ("--skill", memory.skill)
    assert "would read 1 new" in command("dream", "--dry-run", *on)
    dream = memory.dream(graph=False)
    (lesson,) = command("recall", "disk is full", "--env", "os=any", *on, "--json")["lessons"]
    told = command("why", lesson["id"], *on)
    assert "journalctl --vacuum-size=1G" in told and "\x1b" not in told
    assert lesson["id"] in command("dreams", "show", dream.id, *on)
    command("dreams", "revert", dream.id, *on)
    assert command("dreams", "list", *on, "--json")[0]["state"] == "reverted"
    assert command("recall", "disk is full", *on) == ""
    command("dreams", "release", dream.id, *on)
    assert lesson["id"] in command("recall", "disk is full", *on)

    taught = command("teach", "Buy a disk.", "--step", "order-disk", *on).strip()
    command("retire", taught, "--reason", "too dear", *on)
    assert "retired: too dear" in command("why", taught, *on)
    assert "too few to tell" in command("report", *on)
    assert "attempts: 1" in command("forget", "--item", "disk", *on)
    assert "Neo4j" in command("search", "disk", *on, fails=True)


def test_help_loads_nothing_heavy():
    code = "import sys, forge_memory.cli.main as m; m.cli(['-h'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "click" in loaded
    assert not loaded & {
        "prefect",
        "graphiti_core",
        "neo4j",
        "openai",
        "onnxruntime",
        "psycopg",
        "numpy",
        "fastapi",
    }


def test_a_run_loads_nothing_that_only_dreams_need(memory):
    code = (
        f"import sys, forge_memory; item = forge_memory.Memory({memory.skill!r}).run().item('t');"
        "item.record(['x'], True); item.recall(); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "psycopg" in loaded
    assert not loaded & {"prefect", "graphiti_core", "neo4j", "openai", "alembic", "sqlalchemy", "rattler"}


def test_every_command_has_help_and_a_place_in_the_docs():
    page = (ROOT / "docs/reference/commands.md").read_text()
    named = set(re.findall(r"(?:`(?!forge-memory )|forge-memory )([\w-]+)", page))
    for name, command in cli.commands.items():
        assert name in named
        for leaf in command.commands.values() if isinstance(command, click.Group) else [command]:
            assert leaf.help
