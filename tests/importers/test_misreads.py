"""Calls and outcomes that were once lost in silence, and files that earlier releases stored without them."""

import json

import pytest

from tests.importers.logs import read

TASK = {"role": "user", "content": "Rotate the web logs"}
MAKE = {"command": "make"}


def said(*parts, role="assistant", field="content"):
    return {"role": role, field: list(parts)}


CHATS = {
    "Anthropic": [
        said({"type": "tool_use", "id": "a", "name": "Bash", "input": MAKE}),
        said({"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": "no"}, role="user"),
    ],
    "Vercel": [
        said({"type": "tool-call", "toolCallId": "a", "toolName": "bash", "input": MAKE}),
        said(
            {"type": "tool-result", "toolCallId": "a", "output": {"type": "error-text", "value": "no"}},
            role="tool",
        ),
    ],
    "Bedrock": [
        said({"toolUse": {"toolUseId": "a", "name": "bash", "input": MAKE}}),
        said({"toolResult": {"toolUseId": "a", "status": "error", "content": [{"text": "no"}]}}, role="user"),
    ],
    "Responses, local shell": [
        {"type": "local_shell_call", "call_id": "a", "action": {"command": ["bash", "-lc", "make"]}},
        {
            "type": "local_shell_call_output",
            "call_id": "a",
            "output": '{"output": "no", "metadata": {"exit_code": 2}}',
        },
    ],
    "Responses, shell": [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["make"]}},
        {
            "type": "shell_call_output",
            "call_id": "a",
            "output": [{"stderr": "no", "outcome": {"exit_code": 2}}],
        },
    ],
    "LangChain": [
        {
            "tool_calls": [{"id": "a", "name": "bash", "args": MAKE}],
            **said({"type": "tool_use", "id": "a", "name": "bash"}),
        },
        {"role": "tool", "tool_call_id": "a", "status": "error", "content": "no"},
    ],
}


@pytest.mark.parametrize("name", CHATS)
def test_a_failed_command_in_each_kind_of_chat(write, name):
    found = read(write("chat.json", {"messages": [TASK, *CHATS[name]]}))
    assert (found.steps, found.unread) == ([[("make", False, "no")]], {})


def test_patches_and_calls_of_gemini_are_kept(write):
    change = {"type": "update_file", "path": "web.conf", "diff": "+daily"}
    messages = [
        {"role": "user", "content": "<environment_context>Linux</environment_context>"},
        said({"text": TASK["content"]}, role="user", field="parts"),
        {"type": "apply_patch_call", "call_id": "a", "operation": change},
        {"type": "apply_patch_call_output", "call_id": "a", "status": "failed", "output": "no"},
        said({"functionCall": {"name": "look", "args": {}}}, role="model", field="parts"),
        said({"functionResponse": {"name": "look", "response": {"error": "no"}}}, role="user", field="parts"),
    ]
    found = read(write("chat.json", {"messages": messages}))
    assert found.steps == [[("apply_patch", False, "no"), ("look", False, '{"error": "no"}')]]
    assert (found.titles, found.attempts[0].actions[0].args) == ([TASK["content"]], change)


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([said({"type": "tool-invocation", "toolInvocation": {}})], "the type 'tool-invocation'"),
        ([{**said(), "toolInvocations": [{"toolName": "a"}]}], "the field 'toolInvocations'"),
        ([{**said(), "tool_calls": [{"id": "a"}]}, {"role": "tool", "content": "x"}], "no tool name"),
        ([said("<run>make</run>"), {"role": "tool", "content": "x"}], "a result with no call"),
    ],
)
def test_what_looks_like_a_call_is_counted_once(write, messages, reason):
    found = read(write("chat.json", {"messages": [TASK, *messages]}))
    assert (found.steps, found.unread) == ([[]], {reason: 1})


def trajectory(output, *, of_result=None, of_step=None):
    call = {"tool_call_id": "a", "function_name": "Bash", "arguments": MAKE}
    results = [{"source_call_id": "a", "content": output, "extra": of_result}]
    step = {"source": "agent", "tool_calls": [call], "observation": {"results": results}, "extra": of_step}
    return {"schema_version": "ATIF-v1.7", "steps": [{"source": "user", "message": TASK["content"]}, step]}


@pytest.mark.parametrize(
    "given",
    [
        trajectory("Exit code 1\nno"),
        trajectory(json.dumps({"returncode": 1, "output": "no"}, indent=2)),
        trajectory("no", of_result={"tool_result_is_error": True}),
        trajectory("no", of_step={"tool_result_is_error": True}),
    ],
)
def test_each_harbor_agents_way_to_say_that_a_step_failed(write, given):
    assert read(write("trajectory.json", given)).attempts[0].actions[0].ok is False


def test_a_copy_of_a_harbor_result_is_the_same_trial(command, write, tmp_path):
    result = {"task_name": "logs", "trial_name": "logs__1", "verifier_result": {"rewards": {"reward": 1}}}
    write("job/logs__1/agent/trajectory.json", trajectory("done"))
    for name in ("result.json", "result.harbor.json"):
        write(f"job/logs__1/{name}", result)
    assert command("import", tmp_path / "job")["attempts"] == 1


REACT = [
    {"role": "system", "content": "# Retail agent policy\nBe kind."},
    TASK,
    {"role": "assistant", "content": 'Thought:\nLook.\nAction:\n{"name": "find", "arguments": {"id": 1}}'},
    {"role": "user", "content": "API output: Error: not found"},
]
TAU = [
    {"task_id": 0, "reward": 1.0, "traj": REACT},
    {"task_id": 1, "reward": 0.0, "traj": [], "info": {"error": "rate limit"}},
]


def test_tau_bench_tasks_have_their_domain_and_a_crash_is_no_failure(write):
    found = read(write("results.json", TAU))
    assert [each.item.id for each in found.attempts] == ["retail/0", "retail/1"]
    assert (found.outcomes, found.steps[0]) == (["passed", "void"], [("find", False, "Error: not found")])
