"""The logs of OpenHands, SWE-agent, Inspect, tau2-bench and OpenTelemetry."""

import json

import pytest

from forge_memory.core.reading.archives import zipfile
from forge_memory.core.reading.unpacking import zstd
from forge_memory.importers.formats.folders import logs_in
from tests.importers.logs import read

TASK = "Rotate the web logs every day"


def old_event(id, source, **more):
    return {"id": id, "source": source, "timestamp": f"2026-03-01T10:00:{id:02}", **more}


def ran(id, command, code, source="agent"):
    extras = {"metadata": {"exit_code": code}}
    return [
        old_event(id, source, action="run", args={"command": command, "thought": "Hm"}),
        old_event(id + 1, source, cause=id, observation="run", content=f"out {id}", extras=extras),
    ]


def asked(id, words):
    return old_event(id, "User", action="message", args={"content": words})


HISTORY = [
    asked(0, TASK),
    *ran(1, "make", 2),
    *ran(3, "pwd", 0, "user"),
    asked(5, "Now count the lines"),
    *ran(6, "wc", 0),
]


def test_an_openhands_evaluation_is_one_attempt_and_gains_a_late_verdict(command, write):
    instruction = f"Consider:\n<issue_description>\n{TASK}\n</issue_description>\nFollow these phases."
    record = {"instance_id": "shop__web-1", "instruction": instruction, "history": HISTORY, "test_result": {}}
    path = write("night/output.jsonl", record)
    found = read(path)
    assert (found.titles, found.steps) == ([TASK], [[("make", False, "out 1"), ("wc", True, "out 6")]])
    command("import", path)
    write("night/output.report.json", {"resolved_ids": ["shop__web-1"]})
    assert command("import", path)["added"] == {"attempts": 0, "verdicts": 1, "reflections": 0}


def test_an_openhands_conversation_is_split_into_requests_in_one_file_or_in_many(write):
    whole = read(write("all.json", HISTORY))
    assert (whole.steps, whole.unread) == ([[("make", False, "out 1")], [("wc", True, "out 6")]], {})
    paths = [write(f"events/{each['id'] * 2}.json", each) for each in HISTORY]
    assert read(paths[-1]).attempts == whole.attempts


def test_the_events_of_the_openhands_sdk(write):
    def action(id, tool, **arguments):
        call = {"arguments": json.dumps({**arguments, "security_risk": "LOW"})}
        return {
            "kind": "ActionEvent",
            "id": id,
            "tool_name": tool,
            "tool_call_id": f"c{id}",
            "tool_call": call,
        }

    seen = {"content": [{"type": "text", "text": "no rule"}], "is_error": False, "exit_code": 2}
    events = [
        {"kind": "MessageEvent", "id": "m", "source": "user", "llm_message": {"content": [{"text": TASK}]}},
        action("1", "terminal", command="make"),
        {"kind": "ObservationEvent", "id": "o", "action_id": "1", "observation": seen},
        action("2", "file_editor", path="a"),
        {"kind": "AgentErrorEvent", "id": "e", "tool_call_id": "c2", "error": "No command"},
        action("3", "finish"),
        {"kind": "ObservationEvent", "id": "p", "action_id": "3", "observation": seen},
        {"kind": "ObservationEvent", "id": "q", "action_id": "lost", "observation": seen},
    ]
    found = read(write("events.json", {"items": events}))
    assert found.steps == [[("make", False, "no rule"), ("file_editor", False, "No command")]]
    assert (found.attempts[0].actions[1].args, found.unread) == ({"path": "a"}, {"a result with no call": 1})


def test_swe_agent_edits_are_edits_and_a_demonstration_is_not_the_task(write, tmp_path):
    steps = [
        ("open a.py", "File a.py not found"),
        ("edit 3:4\nimport os\nend_of_edit\n", "Your proposed edit has introduced new syntax error(s)."),
        ("str_replace_editor str_replace /r/a.py --old_str 'a b' --new_str ''", "Edited."),
        ("cat notes", "Usage: make"),
    ]
    record = {
        "trajectory": [
            {"action": a, "observation": o, "state": '{"open_file": "/r/a.py"}'} for a, o in steps
        ],
        "history": [
            {"role": "user", "content": "Here is a demonstration", "is_demo": True},
            {"role": "user", "content": f"We are solving this.\nISSUE:\n{TASK}\n\nINSTRUCTIONS:\nGo."},
        ],
    }
    write("night/results.json", {"resolved_ids": [], "unresolved_ids": ["shop__web-1"]})
    path = write("night/shop__web-1/shop__web-1.traj", record)
    found = read(path)
    (attempt,) = found.attempts
    assert (attempt.item.id, attempt.run, found.titles, found.outcomes) == (
        "shop__web-1",
        "night",
        [TASK],
        ["failed"],
    )
    assert [each.ok for each in attempt.actions] == [False, False, None, None]
    assert [each.args for each in attempt.actions[1:3]] == [
        {"path": "/r/a.py", "line_start": 3, "line_end": 4, "command": "edit", "text": "import os\n"},
        {"command": "str_replace", "path": "/r/a.py", "old_str": "a b", "new_str": ""},
    ]
    assert path in logs_in(tmp_path)


HEADER = {"version": 2, "eval": {"task": "logs", "task_id": "t1"}}


def sample(id=1, value="C", **more):
    call = {"id": "a", "function": "bash", "arguments": {"cmd": "make"}}
    messages = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {
            "role": "tool",
            "tool_call_id": "a",
            "content": "",
            "error": {"type": "timeout", "message": "Timed out"},
        },
    ]
    return {
        "id": id,
        "epoch": 1,
        "input": TASK,
        "messages": messages,
        "scores": {"s": {"value": value}},
        **more,
    }


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_log_reads_the_same_as_json_and_as_an_archive(write, tmp_path, compression):
    samples = [sample(n, value) for n, value in enumerate(["C", "P", {"a": True, "b": 0}, 7, "rude"])]
    with zipfile.ZipFile(tmp_path / "log.eval", "w", compression) as archive:
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
        archive.writestr("header.json", json.dumps(HEADER))
    found = read(tmp_path / "log.eval")
    assert found.attempts == read(write("log.json", HEADER | {"samples": samples})).attempts
    assert found.outcomes == ["passed", "failed", "failed", "without_verdict", "without_verdict"]
    assert (found.attempts[0].item.id, found.steps[0]) == ("logs/0", [("make", False, "Timed out")])


def test_inspect_calls_that_only_the_events_have_are_read(write):
    events = [
        {"event": "tool", "id": id, "function": "bash", "arguments": {"cmd": cmd}, "result": "attachment://x"}
        for id, cmd in (("z", "ls"), ("a", "make"))
    ]
    log = HEADER | {"samples": [sample(events=events, attachments={"x": "long"})]}
    found = read(write("log.json", log))
    assert (found.steps, found.unread) == ([[("ls", None, "long"), ("make", None, "long")]], {})


def test_a_bad_sample_or_archive_is_reported_and_the_rest_is_stored(command, write, tmp_path):
    write("cut.eval", "PK\x03\x04")
    packed = zstd.compress(json.dumps(HEADER | {"samples": [sample(None), sample()]}).encode())
    (tmp_path / "log.json.zst").write_bytes(packed)
    report = command("import", tmp_path, exit_code=1)
    first, second = (each["cause"] for each in report["problems"])
    assert first.startswith("it is not a whole zip archive")
    assert (second, report["attempts"]) == ('Sample 1: The field "id" is missing.', 1)


def test_tau2_tasks_are_named_by_their_domain_and_the_users_calls_are_left_out(write):
    messages = [
        {"role": "user", "content": TASK, "tool_calls": [{"id": "u", "name": "reboot", "arguments": {}}]},
        {"role": "tool", "id": "u", "content": "done"},
        {"role": "assistant", "tool_calls": [{"id": id, "name": id, "arguments": {}} for id in "ab"]},
        {
            "role": "tool",
            "tool_messages": [{"role": "tool", "id": id, "content": id, "error": id == "b"} for id in "ba"],
        },
    ]
    one = {"id": "s1", "task_id": "3", "messages": messages, "reward_info": {"reward": 1.0}}
    crashed = {
        "id": "s2",
        "task_id": "4",
        "termination_reason": "infrastructure_error",
        "reward_info": {"reward": 0},
    }
    info = {"environment_info": {"domain_name": "telecom"}}
    found = read(write("run/results.json", {"info": info, "tasks": [], "simulations": [one, crashed]}))
    assert (found.outcomes, found.unread) == (["passed", "void"], {})
    assert (found.attempts[0].item.id, found.steps[0]) == (
        "tau2/telecom/3",
        [("a", None, "a"), ("b", False, "b")],
    )
    assert read(write("run/simulations/s1.json", one)).attempts == found.attempts[:1]


def otlp(*spans):
    written = [
        {
            "traceId": trace,
            "spanId": str(second),
            "startTimeUnixNano": str((1_800_000_000 + second) * 10**9),
            "status": {"code": 2.0, "message": error} if error else {},
            "attributes": [
                {"key": key, "value": {"stringValue": each if isinstance(each, str) else json.dumps(each)}}
                for key, each in attributes.items()
            ],
        }
        for trace, second, attributes, error in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": written}]}]}


def test_a_trace_is_a_request_whatever_the_order_of_its_spans(write):
    def user(words):
        return {"role": "user", "parts": [{"type": "text", "content": words}]}

    def call(id, command):
        part = {"type": "tool_call", "id": id, "name": "bash", "arguments": {"command": command}}
        return {"role": "assistant", "parts": [part]}

    answer = {"role": "user", "parts": [{"type": "tool_call_response", "id": "b", "response": "web.log"}]}
    past = [user("An earlier request"), call("old", "pwd"), user(TASK)]
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash", "gen_ai.tool.call.id": "a"}
    chat = {"gen_ai.input.messages": past, "gen_ai.output.messages": [call("a", "make")]}
    later = {"gen_ai.input.messages": [*past, call("a", "make"), call("b", "ls"), answer]}
    lines = [
        otlp(("t1", 2, tool, "no rule"), ("t2", 5, {"openinference.span.kind": "TOOL"}, "")),
        otlp(("t1", 3, later, ""), ("t1", 1, chat, "")),
    ]
    found = read(write("spans.jsonl", *lines))
    assert (found.titles, found.steps) == ([TASK], [[("make", False, "no rule"), ("ls", None, "web.log")]])
    assert found.unread == {"a tool's span with no gen_ai.tool.name": 1}


def test_jaeger_spans_with_numbered_messages(write):
    named = {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": TASK,
        "gen_ai.prompt.1.tool_calls.0.id": "a",
        "gen_ai.prompt.1.tool_calls.0.name": "rotate",
        "gen_ai.prompt.2.role": "tool",
        "gen_ai.prompt.2.tool_call_id": "a",
        "gen_ai.prompt.2.content": "Error: busy",
    }
    span = {
        "traceID": "t",
        "spanID": "s",
        "tags": [{"key": key, "value": each} for key, each in named.items()],
    }
    found = read(write("jaeger.json", {"data": [{"traceID": "t", "spans": [span]}]}))
    assert (found.titles, found.steps) == ([TASK], [[("rotate", False, "Error: busy")]])


@pytest.mark.parametrize("call_id", [{}, {"gen_ai.tool.call.id": "call_0"}])
def test_each_part_of_a_trace_keeps_its_calls(write, call_id):
    first, second = (
        read(
            write(
                f"{at}.json", otlp(*(("t", at + n, {"gen_ai.tool.name": "f"} | call_id, "") for n in (0, 1)))
            )
        )
        for at in (1, 3)
    )
    assert first.attempts[0].id != second.attempts[0].id
    assert len(first.steps[0]) == len(second.steps[0]) == 2


def test_a_swe_agent_run_is_read_once_it_has_ended(write):
    steps = {"trajectory": [{"action": "ls", "observation": "a.py"}]}
    running = read(write("a.traj", steps | {"info": {"exit_status": None}}))
    assert (running.attempts, running.unread) == ([], {"no result yet": 1})
    assert read(write("b.traj", steps | {"info": {"exit_status": "exit_cost"}})).steps == [
        [("ls", None, "a.py")]
    ]
