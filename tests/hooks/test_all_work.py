"""What the hooks learn from saved sessions, and whom they brief. The worker runs in this process."""

import json
import socket
import time
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.client.backends.stores import PostgresStore, Store
from forge_memory.core.reading import sessions
from forge_memory.hooks import installing, transcripts
from forge_memory.hooks.config import Config
from forge_memory.hooks.holding import Holding
from forge_memory.hooks.naming import skill_for
from forge_memory.hooks.worker import Worker
from tests.importers.logs import line, used

BINARY = "This tool cannot read binary files. The file appears to be a binary .db file."
MISSING = "bash: line 1: python: command not found"
RED = "FAILED tests/test_prices.py::test_vat - assert 0.19 == 0.2\n1 failed in 0.02s"


class Agent:
    """One session: it saves its transcript, and sends events."""

    def __init__(self, project, worker, session):
        self.project, self.worker, self.session = project, worker, session
        self.transcript = project.root.parent / "projects" / f"{session}.jsonl"

    def save(self, *lines, to=None):
        (to or self.transcript).parent.mkdir(parents=True, exist_ok=True)
        own = {"sessionId": self.session, "cwd": str(self.project.root)}
        with (to or self.transcript).open("a") as file:
            file.writelines(json.dumps(each | own) + "\n" for each in lines)

    def send(self, event, *, waits=True, **fields):
        """The context that is added."""
        name, (hook, worker) = f"{time.time_ns() + 10**12}-1.json", socket.socketpair()
        if event in ("Stop", "SessionEnd") or "tool_name" in fields or not waits:
            name = f"{time.time_ns()}-1.json"  # The others must not miss the deadline on a busy machine.
        given = {"session_id": self.session, "cwd": self.project.root, "transcript_path": self.transcript}
        text = json.dumps(given | {"hook_event_name": event, **fields}, default=str)
        (self.project.folder / "events" / name).write_text(text)
        with hook:
            hook.sendall(name.encode())
            if not waits:
                hook.close()
            self.worker._answer(worker)
            answer = waits and hook.makefile("rb").read()
        return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""

    def ask(self, prompt, **more):
        self.save(line("user", prompt))
        return self.send("UserPromptSubmit", prompt=prompt, **more)

    def bash(self, command, output="", *, failed=False):
        output = f"Exit code 1\n{output}" if failed else output
        self.save(*used(command, output, failed=failed))
        result = {"error": output} if failed else {"tool_response": {"stdout": output}}
        event = "PostToolUseFailure" if failed else "PostToolUse"
        self.send(event, tool_name="Bash", tool_input={"command": command}, **result)

    def stop(self, **fields):
        assert self.send("Stop", **fields) == ""
        self.worker._learn()

    def added_by(self, command):
        done = CliRunner().invoke(cli, [command, str(self.transcript.parent), "--json"])
        assert done.exit_code == 0, done.output
        report = json.loads(done.stdout)
        return report.get("read", report)["added"]["attempts"]


@pytest.fixture
def agent_in(project):
    project.command("install")
    worker = Worker(project.folder, Config.load(project.folder))
    return lambda session: Agent(project, worker, session)


def test_work_with_no_tests_teaches_and_each_context_is_briefed_once(agent_in, memory):
    for number, prompt in enumerate(["Count the orders", "Why is the report empty?", "Rename a column"]):
        agent = agent_in(f"s{number}")
        agent.ask(prompt)
        agent.bash("ls db", "migrations\nschema.sql\nshop.db")
        agent.save(*used({"file_path": "db/shop.db"}, BINARY, tool="Read", failed=True))
        agent.bash("python count.py", MISSING, failed=True)
        agent.bash("python3 count.py", "7")
        agent.stop()
    assert [(len(each.actions), each.passed) for each in memory.attempts()] == [(4, None)] * 3
    memory.teach("Take a snapshot first.", always=True)

    def is_whole(text):
        parts = ("snapshot", "schema.sql", "binary files", "python3 count.py")
        return text.count("Past attempts") == 1 and [text.count(each) for each in parts] == [1] * 4

    agent = agent_in("later")
    assert agent.send("SessionStart", source="startup") == ""
    agent.ask("Translate the banner", waits=False)
    assert is_whole(agent.ask("Translate the banner"))
    assert agent.ask("Now the footer") == agent.send("SessionStart", source="resume") == ""
    memory.teach("Never push to main.", always=True)
    assert agent.ask("And the header").splitlines()[2:-1] == ["Needed here:", "- Never push to main."]
    assert is_whole(agent.send("SubagentStart", agent_id="a1"))
    assert is_whole(agent.send("SessionStart", source="compact"))
    assert agent.ask("And the menu") == ""


def test_what_the_hooks_recorded_is_not_imported_again_and_an_error_counts_once(agent_in, project, memory):
    agent = agent_in("s1")
    agent.ask("Make the VAT correct")
    agent.bash("pytest", RED, failed=True)
    agent.bash("python mend.py", MISSING, failed=True)
    agent.bash("python3 mend.py", "done")
    agent.bash("pytest", "1 passed in 0.01s")
    agent.stop()
    agent.ask("yes, please")
    agent.bash("pytest", RED, failed=True)
    agent.ask("Look through the docs")
    subagent = agent.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"
    own = {"isSidechain": True, "agentId": "a1"}
    agent.save(line("user", "Find the guide", **own), *used("ls docs", "guide.md", **own), to=subagent)
    agent.stop(background_tasks=[{"type": "subagent"}])
    assert len(list(memory.attempts())) == 2
    agent.stop(background_tasks=[{"type": "shell"}])
    repair, request, more, aside = memory.attempts()
    assert [each.passed for each in (repair, request, more, aside)] == [True, None, None, None]
    assert (more.item, len(more.actions), aside.title) == (request.item, 1, "Find the guide")
    assert agent.added_by("learn") == 0
    recalled = memory.recall("Translate the banner")
    assert MISSING not in recalled.text and recalled.pitfalls == []


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_what_was_imported_or_forgotten_is_not_recorded_again(agent_in, project, memory):
    agent = agent_in("s1")
    agent.ask("Count the orders")
    agent.bash("make count")
    assert agent.added_by("import") == 1
    agent.ask("Publish the salaries")
    agent.bash("make publish")
    agent.stop()
    first, second = memory.attempts()
    memory.forget(item=second.item)
    assert not any(b"salaries" in each.read_bytes() for each in project.folder.rglob("*") if each.is_file())
    agent.ask("Tidy up")
    agent.bash("make clean")
    agent.stop()
    assert [each.title for each in memory.attempts()] == [first.title, "Tidy up"]
    assert installing.status(project.root).waiting_attempts == 0


@pytest.mark.filterwarnings("ignore:The graph was not updated")
@pytest.mark.parametrize("store", ["reachable", "down", "silent on erasures, as a server is"])
def test_a_fork_does_not_bring_back_what_was_forgotten(agent_in, memory, monkeypatch, store):
    agent, fork = agent_in("s1"), agent_in("fork")
    agent.ask("Publish the salaries")
    agent.bash("make publish")
    agent.stop()
    memory.forget(item=next(memory.attempts()).item)
    fork.save(*map(json.loads, agent.transcript.read_text().splitlines()))
    fork.ask("Tidy up")
    fork.bash("make clean")
    if store == "down":
        monkeypatch.setattr(Holding, "first_wanted", Mock(side_effect=OSError))
    elif store != "reachable":
        monkeypatch.setattr(PostgresStore, "erased_since", Store.erased_since)
    fork.stop()
    fork.worker._client._holding.deliver(refused=False)
    assert [each.title for each in memory.attempts()] == ["Tidy up"]


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_a_forgotten_users_work_does_not_come_back_as_shared(project, memory):
    project.command("install", "--user", "ana")
    agent = Agent(project, Worker(project.folder, Config.load(project.folder)), "s1")
    agent.ask("Publish the salaries")
    agent.bash("make publish")
    agent.stop()
    memory.run().item("other", user="ana").record(["ls"])
    assert [sessions.is_derived(each.id) for each in memory.attempts()] == [True, False]
    memory.forget(user="ana")
    assert (agent.added_by("learn"), list(memory.attempts())) == (0, [])


def test_the_hooks_go_on_from_where_learn_stopped_in_a_turn(agent_in, project, memory):
    agent = agent_in("s1")
    agent.ask("Count the orders")
    for number in range(2):
        agent.bash(f"make early{number}")
        assert agent.added_by("learn") == 1
        agent.bash(f"make late{number}")
        agent.stop()
    made = [step["command"] for each in memory.attempts() for step in each.actions]
    assert made == ["make early0", "make late0", "make early1", "make late1"]
    assert agent.added_by("learn") == 0
    assert skill_for(project.root) == memory.skill


def test_an_earlier_install_learns_after_a_silence_and_is_upgraded_with_its_settings(
    project, memory, monkeypatch
):
    project.command("install", "--user", "ana", "--test-command", "make check")
    config, current = Config.load(project.folder), json.loads(project.settings.read_text())
    kept = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    project.settings.write_text(json.dumps({"hooks": {name: current["hooks"][name] for name in kept}}))
    agent = Agent(project, Worker(project.folder, config), "s1")
    agent.ask("Count the orders")
    agent.bash("make count")
    agent.worker._learn()
    assert (list(memory.attempts()), installing.status(project.root).waiting_sessions) == ([], 1)
    monkeypatch.setattr(transcripts, "_SILENT_SECONDS", 0)
    agent.bash("make report")
    Worker(project.folder, config)._learn()
    assert [(each.user, len(each.actions)) for each in memory.attempts()] == [("ana", 2)]
    assert agent.added_by("import") == 0
    assert "hooks upgrade" in project.command("status").stderr
    project.command("upgrade")
    assert (json.loads(project.settings.read_text()), Config.load(project.folder)) == (current, config)
    assert project.command("status").stderr == ""
