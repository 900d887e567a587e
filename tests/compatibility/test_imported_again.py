"""Files that a release imported, and that are now read better, add nothing when they are imported again."""

import json

import pytest

from tests.importers.test_misreads import CHATS, TASK, TAU, trajectory
from tests.postgres.helpers import command

IMPORT = """(lambda job, path: job(lambda: memory._skill, {{}}, len).run([path({!r})])["added"]["attempts"])(
    __import__("forge_memory.importers.importing", fromlist=["*"]).Import, __import__("pathlib").Path)"""


@pytest.mark.parametrize("released", ["ee4f4cc", "6d5961f", "989f4a6"], indirect=True)
def test_no_duplicate_and_no_conflict(released, skill, tmp_path):
    chats = [{"messages": [TASK, *each], "passed": True} for each in CHATS.values()]
    secret = {"role": "user", "content": "Log in with --password hunter2 and token: abcdefgh12"}
    files = {
        "chats.json": [
            *chats,
            chats[0],
            {**chats[0], "id": "mine"},
            {"messages": [secret, *CHATS["Anthropic"]]},
        ],
        "simulation.json": {"id": "s1", "task_id": "3", "reward_info": {"reward": 1}, "messages": [TASK]},
        "tau.json": TAU,
        "trajectory.json": trajectory("Exit code 1\nno"),
        "job/logs__1/agent/trajectory.json": trajectory("Exit code 2\nno"),
        "job/logs__1/result.json": {"task_name": "logs", "trial_name": "logs__1"},
    }
    folder = tmp_path / "logs"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    assert released(IMPORT.format(str(folder)).replace("\n", "")) == 14
    command("upgrade", "--skill", skill)
    report = command("import", str(folder), "--skill", skill, "--json")
    assert (report["attempts"], report["rejected"]) == (14, 0)
    # The simulation's reward was not read then.
    assert report["added"] == {"attempts": 0, "verdicts": 1, "reflections": 0}
