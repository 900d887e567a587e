"""Sessions of Claude Code and Codex: their requests, their calls, and logs that grow or repeat."""

import json
import subprocess

import pytest

from dream.actions.reader import shell_text
from dream.model import Action
from forge_memory.hooks.naming import origin_of
from forge_memory.importers.formats import requests, tools
from tests.importers.logs import called, line, read, rollout, streamed, typed, used

ROTATE, COUNT = "Rotate the web logs every day", "Count the lines of the access log"


def test_each_request_is_an_attempt_with_its_calls_and_their_outcomes(write):
    edit = {"file_path": "/gone/shop/.claude/worktrees/fox/web.conf", "new_string": "daily"}
    found = read(
        write(
            "s.jsonl",
            {"type": "summary", "summary": "Logs", "leafUuid": "x"},
            line("user", ROTATE),
            *used("logrotat", "Exit code 127\nnot found", failed=True),
            *used(edit, "Updated.\n\n<system-reminder>Be careful.</system-reminder>", tool="Edit"),
            *used({"todos": []}, "<tool_use_error>No todos</tool_use_error>", tool="TodoWrite", failed=True),
            line("user", "What does daily mean?"),
            line("assistant", [{"type": "text", "text": "Once a day."}]),
            line("user", [{"type": "text", "text": COUNT}]),
            *used("grep -c x log", "0", details={"returnCodeInterpretation": "No matches found"}),
        )
    )
    assert found.titles == [ROTATE, COUNT]
    assert found.steps == [
        [
            ("logrotat", False, "Exit code 127\nnot found"),
            ("Edit", True, "Updated."),
            ("TodoWrite", False, "No todos"),
        ],
        [("grep -c x log", None, "0")],
    ]
    first = found.attempts[0]
    assert (first.actions[1].args["file_path"], first.actions[2].read_only) == ("web.conf", True)
    assert (first.run, first.environment) == ("claude-code-s1", '{"repository": "shop"}')


@pytest.mark.parametrize(
    "between",
    [
        [line("user", "Summary: logs.", isCompactSummary=True)],
        [line("user", "This session is being continued from a previous conversation that ran out")],
        [line("user", [{"type": "text", "text": "How to use the skill"}], isMeta=True)],
        [line("user", "<task-notification>\n<status>done</status>\n</task-notification>")],
        [line("user", "The build has ended", origin={"kind": "task-notification"})],
        [line("user", [{"type": "text", "text": "[Request interrupted by user]"}])],
        [line("user", "<bash-input>git pull</bash-input>"), line("user", "<bash-stdout>ok</bash-stdout>")],
        [
            line("user", "<command-name>/model</command-name>\n<command-args>opus</command-args>"),
            line("user", "<local-command-stdout>Set model</local-command-stdout>"),
        ],
    ],
)
def test_what_asks_for_nothing_new_leaves_the_request_whole(write, between):
    found = read(write("s.jsonl", line("user", ROTATE), *used("ls"), *between, *used("make")))
    assert (found.titles, found.steps) == ([ROTATE], [[("ls", True, ""), ("make", True, "")]])


def test_assent_goes_on_with_the_task_in_an_attempt_that_a_fork_can_tell_apart(write):
    start = [line("user", ROTATE), *used("ls"), line("user", "Yes, go on.")]
    one, other = (read(write("s.jsonl", *start, *used(each))).attempts for each in ("make", "rake"))
    assert {each.item for each in (*one, *other)} == {one[0].item}
    assert (one[0].id == other[0].id, one[1].id == other[1].id) == (True, False)


def test_a_slash_command_is_the_request_and_a_refusal_is_no_error(write):
    slash = "<command-message>r</command-message>\n<command-name>/review</command-name>"
    refused = used("git push", "The user doesn't want to proceed with this tool use.", failed=True)
    lines = (
        line("user", f"{slash}\n<command-args>pull 12</command-args>"),
        line("user", "Read it", isMeta=True),
    )
    found = read(write("s.jsonl", *lines, *refused))
    assert (found.titles, found.steps) == (["/review pull 12"], [[("git push", False, "")]])


def test_a_subagent_is_one_attempt_wherever_its_lines_are(write):
    own = {"isSidechain": True, "agentId": "a1"}
    lines = [line("user", COUNT, **own), *used("wc -l log", "7", **own)]
    task = used({"prompt": COUNT}, "Seven.", tool="Task")
    progress = [{"type": "progress", "data": {"agentId": "a1", "message": each}} for each in lines]
    inline = [
        {**each, "agentId": None, "parentUuid": before["uuid"]}
        for before, each in zip([task[0], *lines], lines, strict=False)
    ]
    under = [{**each, "parent_tool_use_id": task[0]["message"]["content"][0]["id"]} for each in lines[1:]]
    (alone,) = read(write("agent-a1.jsonl", *lines)).attempts
    start = line("user", ROTATE), task[0]
    for log in (
        [*start, *progress, task[1]],
        [*start, *inline, task[1]],
        streamed([*start, *under, task[1]], "s1"),
    ):
        found = read(write("s.jsonl", *log))
        assert found.steps == [[("Task", True, "Seven.")], [("wc -l log", True, "7")]]
        assert (found.attempts[1].id, found.attempts[1].item) == (alone.id, alone.item)


def test_runs_with_no_prompt_are_separate_tasks_in_one_environment(write):
    def run(session):
        lines = [
            line("assistant", [{"type": "thinking", "thinking": "I will rotate the logs."}]),
            *used("ls"),
        ]
        for each in lines[1:]:
            part = each["message"]["content"][0]
            part["id" if "id" in part else "tool_use_id"], each["uuid"] = "call_0", "1"
        return streamed(lines, session)

    found = read(write("out.txt", "Warning: no terminal", *run("one"), *run("two")))
    first, second = found.attempts
    assert found.titles == ["I will rotate the logs."] * 2
    assert (first.id != second.id, first.item.id != second.item.id) == (True, True)
    assert first.environment == second.environment == "{}"


def test_the_repository_has_the_name_that_the_hooks_give_it(write, tmp_path):
    root = tmp_path / "copy"
    (root / "src").mkdir(parents=True)
    for arguments in (["init", "-q"], ["remote", "add", "origin", "https://example.com/team/shop.git"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    lines = used({"file_path": str(root / "src/a.py")}, tool="Write", cwd=str(root / "src"))
    (attempt,) = read(write("s.jsonl", *lines)).attempts
    assert json.loads(attempt.environment) == {"repository": origin_of(root).name} == {"repository": "shop"}
    assert attempt.actions[0].args == {"file_path": "src/a.py"}


@pytest.mark.parametrize("worktree", [".worktrees/1", ".claude/worktrees/fox"])
def test_a_worktree_is_its_repository(write, worktree):
    folder = f"/gone/shop/{worktree}"
    (attempt,) = read(write("s.jsonl", *used({"file_path": f"{folder}/a"}, tool="Read", cwd=folder))).attempts
    assert (attempt.environment, attempt.actions[0].args) == ('{"repository": "shop"}', {"file_path": "a"})


def test_a_very_long_request_is_stored_in_parts(write, monkeypatch):
    monkeypatch.setattr(requests, "MOST_STEPS", 2)
    found = read(write("s.jsonl", line("user", ROTATE), *(each for n in "abcde" for each in used(n))))
    assert ([len(each) for each in found.steps], found.titles) == ([2, 2, 1], [ROTATE] * 3)


def test_a_log_that_grows_moves_or_is_forked_stores_each_call_once(command, write, tmp_path):
    lines = [line("user", ROTATE), *used("a"), *used("b"), *used("c"), line("user", COUNT), *used("d")]
    result = command.run("import", write("first.jsonl", *lines[:4]))
    assert "Calls not read: 1." in result.stdout
    assert "first.jsonl has calls that were not read: no result yet (1)." in result.stderr
    assert command("import", write("first.jsonl", *lines[:6]))["unread_calls"] == 1
    fork = [
        {**each, "sessionId": "s2"} for each in (*lines[:3], *lines[:3], line("user", "Undo it"), *used("e"))
    ]
    write("all/fork.jsonl", *fork)
    write("all/moved.jsonl", *lines)
    write("all/any name.log", *streamed(lines, "s1"))
    write("all/s1/tool-results/saved.json", {"item": "not an attempt"})
    write("all/notes.txt", "Not a log")
    report = command("import", tmp_path / "all")
    assert (report["formats"], report["unread_calls"], report["skipped_files"]) == ({"claude-code": 3}, 0, 0)
    assert command("import", tmp_path / "all")["added"]["attempts"] == 0
    stored = command.attempts()
    assert sorted(step["command"] for each in stored for step in each.actions) == list("abcde")
    assert len({each.item for each in stored}) == 3


def test_the_log_that_a_harbor_trial_was_made_from_is_not_read_again(write):
    write("trial/agent/trajectory.json", {})
    found = read(write("trial/agent/sessions/s.jsonl", line("user", ROTATE), *used("ls")))
    assert (found.attempts, len(found.told)) == ([], 1)


def test_codex_calls_become_commands_and_edits_with_their_outcomes(write):
    def chunk(status, output):
        return f"Chunk ID: 1a\nWall time: 0.1 seconds\nProcess {status}\nOutput:\n{output}"

    patch = "*** Begin Patch\n*** Update File: /gone/copy/web.conf\n+daily\n*** End Patch"
    old_style = json.dumps({"output": "no such file", "metadata": {"exit_code": 2}})
    log = rollout(
        typed("# AGENTS.md instructions for /x\n\nUse make.", "<environment_context>x</environment_context>"),
        typed(f"# Context from my IDE setup:\n\nweb.conf\n\n## My request for Codex:\n{ROTATE}"),
        *called("shell", {"command": ["bash", "-lc", "ls x"], "workdir": "/gone/copy/my etc"}, old_style),
        *called("apply_patch", patch, "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess."),
        typed("<user_shell_command>git pull</user_shell_command>"),
        *called("exec_command", {"cmd": "make"}, chunk("running with session ID 7", "building\n")),
        *called("write_stdin", {"session_id": 7, "chars": ""}, chunk("exited with code 2", "no rule")),
        *called("exec_command", {"cmd": "rm x"}, "exec command rejected by user"),
        typed(COUNT),
        *called("shell", {"command": ["wc", "-l", "a b"]}, "7"),
    )
    found = read(write("rollout.jsonl", *log))
    assert (found.titles, found.unread) == ([ROTATE, COUNT], {})
    assert found.steps == [
        [
            ("cd 'my etc' && ls x", False, "no such file"),
            ("apply_patch", True, "Success."),
            ("make", False, "building\nno rule"),
            ("rm x", False, ""),
        ],
        [("wc -l 'a b'", None, "7")],
    ]
    assert found.attempts[0].actions[1].args == {"path": "web.conf", "patch": patch}
    assert found.attempts[0].environment == '{"repository": "shop"}'


def test_what_a_codex_script_ran_is_read_or_else_counted(write):
    script = 'await tools.exec_command({cmd: "cat x"})'
    item = {
        "type": "CommandExecution",
        "id": "e1",
        "command": ["/bin/zsh", "-lc", "cat x"],
        "status": "failed",
    }
    ran = {"type": "item_completed", "item": {**item, "aggregated_output": "no x"}}
    by_user = {"type": "item_completed", "item": {**item, "id": "e2", "source": "user_shell"}}
    call, result = called("exec", script, "Script completed\nWall time 0.2 seconds\nOutput:\n")
    found = read(write("new.jsonl", *rollout(typed(ROTATE), by_user, call, ran, result)))
    assert (found.steps, found.unread) == ([[("cat x", False, "no x")]], {})
    assert read(write("old.jsonl", *rollout(typed(ROTATE), call, result))).unread == {"made by a script": 1}


def test_a_recorded_call_with_a_list_of_arguments_is_a_command():
    assert shell_text(Action(tool="shell", args={"command": ["ls", "-la"]})) == "ls -la"
    assert shell_text(Action(tool="shell", args={"command": ["ls", 1]})) is None


@pytest.mark.parametrize(
    ("output", "ok"),
    [
        ("sub finished with exit code 0\nbad\n[Command finished with exit code 2]", False),
        ("Exit code: 1\n[Command finished with exit code 0]", True),
        ("<returncode>0</returncode>\n[Command finished with exit code 2]", True),
        ("Exit code 3\nProcess exited with code 0", False),
        ("step 4\nProcess finished with exit code 1", None),
        ("step 4\nProcess exited with code 1", None),
    ],
)
def test_only_the_harness_states_an_exit_code(output, ok):
    assert tools.outcome_of({"command": "cat ci.log"}, output).get("ok") is ok


@pytest.mark.parametrize(
    ("between", "steps"),
    [
        ([typed(COUNT)], [("make", False, "ab")]),
        (
            called("shell", {"command": "ls"}, "x"),
            [("make", None, "a"), ("ls", None, "x"), ("make", False, "ab")],
        ),
    ],
)
def test_a_polled_command_keeps_its_result_whenever_the_log_is_read(write, between, steps):
    log = rollout(
        typed(ROTATE),
        *called("exec_command", {"cmd": "make"}, "Process running with session ID 7\nOutput:\na"),
        *between,
        *called("write_stdin", {"session_id": 7}, "Process running with session ID 7\nOutput:\n"),
        *called("write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nb"),
    )
    whole = read(write("whole.jsonl", *log))
    assert (whole.titles, whole.steps, whole.unread) == ([ROTATE], [steps], {})
    for end in range(2, len(log)):
        so_far = [step for each in read(write(f"{end}.jsonl", *log[:end])).steps for step in each]
        assert so_far == steps[: len(so_far)]


def test_a_prompt_typed_during_a_turn_is_a_request_and_a_notification_is_not(write):
    def queued(prompt, **more):
        attachment = {"type": "queued_command", "prompt": prompt, **more}
        return {"type": "attachment", "sessionId": "s1", "attachment": attachment}

    log = [
        line("user", ROTATE),
        *used("ls"),
        queued("The build is done", commandMode="task-notification"),
        queued("<task-notification>done</task-notification>"),
        queued("Hello from a peer", commandMode="prompt", origin={"kind": "peer"}),
        *used("logrotate"),
        queued([{"type": "text", "text": COUNT}], commandMode="prompt"),
        *used("wc -l log"),
    ]
    found = read(write("s.jsonl", *log))
    assert (found.titles, [*map(len, found.steps)]) == ([ROTATE, COUNT], [2, 1])
