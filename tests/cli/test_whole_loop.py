"""The demo from an installed wheel, and real attempts through a dream into Neo4j."""

import json
import os
import subprocess
import sys
from pathlib import Path

from forge_memory import Memory
from tests.compatibility.json_fields import assert_fields_kept

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_wheel_outside_the_checkout(graph_skill, tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True
    )

    def installed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    where = installed(
        "-c",
        "from forge_memory.core.bundled import bundled_folder as f; print(f('flows'), f('migrations'))",
    )
    assert all(Path(each).is_relative_to(site) for each in where.split())
    story = json.loads(installed("-m", "forge_memory", "demo", "--skill", graph_skill, "--json"))
    assert_fields_kept("demo", story)
    assert all(run["with_memory"] > run["without_memory"] for run in story["runs"])
    assert (
        story["runs"][3]["with_memory"] < story["runs"][2]["with_memory"] == story["runs"][-1]["with_memory"]
    )
    assert any("reload" in step for step in story["recovered"]["recovered"])
    assert "reload" not in story["recovered"]["text"]
    assert "conf.d/" in Memory(graph_skill).why(story["superseded"]["replaced_by"][0]["new"]).procedure[-2]
    assert "drop-in" in installed("-m", "forge_memory", "search", "log level", "--skill", graph_skill)


def test_hotpotqa_goes_through_a_dream_and_every_solved_question_comes_back(
    graph_skill, command, shared_data
):
    on = ("--skill", graph_skill)
    assert (
        command("import", shared_data / "reflexion" / "hotpotqa.jsonl.gz", *on, "--json")["attempts"] == 410
    )
    assert command("dream", "--no-prefect", *on, "--json")["attempts"] == 410
    count = "MATCH (l:Lesson {group_id: $skill, kind: 'procedure'}) RETURN count(l) AS lessons"
    assert command("cypher", count, *on, "--json")[0]["lessons"] > 40

    memory = Memory(graph_skill)
    passes = [each for each in memory.attempts() if each.passed]
    assert len(passes) == 53
    for each in passes:
        for packet in (memory.recall(each.title), memory.run(each.environment).item(each.item).recall()):
            assert packet.lessons[0].procedure == each.actions
            assert each.id in [source.id for source in memory.why(packet.lessons[0].id).attempts]
    assert memory.dream().changes == []
