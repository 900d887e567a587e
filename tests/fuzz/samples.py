"""Small good inputs, for the fuzzers to spoil."""

_CALL = {"id": "c", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
_CHAT = [
    {"role": "user", "content": [{"type": "text", "text": "I live in Oslo."}], "created_at": "1700000000"},
    {"role": "assistant", "content": None, "tool_calls": [_CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "Error: no"},
]
_RESULT = {"source_call_id": "c", "content": "ok", "subagent_trajectory_ref": [{"trajectory_path": "x.json"}]}

ATTEMPTS = [
    {
        "item": "a",
        "title": "t",
        "environment": {"os": "x"},
        "actions": ["ls", {"tool": "t", "args": {"a": [1]}, "ok": "yes", "output": "o"}],
        "passed": True,
        "score": "50%",
        "at": "12 April 2026 18:30 +02:00",
        "reflections": ["r"],
        "shown": ["s"],
    },
    {"messages": _CHAT, "reward": 1},
    {"traj": _CHAT, "task_id": 1, "reward": 0.5, "trial": 1, "info": {"error": "e"}},
    {
        "trajectory_format": "mini-swe-agent-1",
        "instance_id": "a__b-1",
        "info": {"exit_status": "Submitted"},
        "messages": [
            {"role": "user", "content": "<pr_description>x</pr_description>"},
            {"role": "assistant", "content": "```bash\nls\n```", "extra": {"timestamp": 1.7e9}},
            {"role": "user", "content": "<returncode>0</returncode><output>x</output>", "extra": {}},
        ],
    },
    {
        "schema_version": "ATIF-v1",
        "session_id": "s",
        "continued_trajectory_ref": "next.json",
        "steps": [
            {"source": "user", "message": "Task Description:\nx", "timestamp": "2026-01-01T00:00:00Z"},
            {"source": "agent", "message": '{"commands": [{"keystrokes": "ls"}]}'},
            {"source": "agent", "message": "<function=f><parameter=p>v</parameter></function>"},
            {
                "source": "agent",
                "tool_calls": [{"tool_call_id": "c", "function_name": "f", "arguments": {"a": 1}}],
                "observation": {"results": [_RESULT]},
            },
        ],
    },
    {
        "task_name": "t",
        "trial_name": "t__1",
        "verifier_result": {"rewards": {"a": 1}},
        "step_results": [{"verifier_result": {"rewards": 1}}],
        "exception_info": {"exception_type": "E"},
    },
    {"resolved_ids": ["a"], "unresolved_ids": ["b"]},
]

_USE = {"type": "tool_use", "id": "c", "name": "Task", "input": {"file_path": "/r/a", "prompt": "p"}}
_LINE = {"session_id": "s", "uuid": "u", "cwd": "/r", "gitBranch": "b", "timestamp": "2026-01-01T00:00:00Z"}
_RAN = {"type": "CommandExecution", "id": "e", "command": ["sh", "-c", "ls"], "changes": {"/r/a": {}}}
_EVENTS = [
    {"id": 1, "source": "user", "action": "message", "args": {"content": "x"}},
    {"id": 2, "source": "agent", "action": "run", "args": {"command": "ls"}},
    {"id": 3, "source": "agent", "cause": 2, "observation": "run", "extras": {"exit_code": 1}},
    {"id": "a", "kind": "ActionEvent", "tool_name": "t", "tool_call": _CALL, "action": {"kind": "k"}},
    {"id": "o", "kind": "ObservationEvent", "action_id": "a", "observation": {"content": "x"}},
]
_ATTRIBUTES = [
    {"gen_ai.tool.name": "t", "gen_ai.tool.call.id": "c", "gen_ai.tool.call.result": '{"content": []}'},
    {"gen_ai.input.messages": _CHAT, "gen_ai.completion.0.tool_calls.0.name": "t"},
]
_SPANS = [
    {
        "traceId": "t",
        "spanId": number,
        "startTimeUnixNano": "1700000000000000000",
        "status": {"code": 2},
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in each.items()],
    }
    for number, each in enumerate(_ATTRIBUTES)
]
_SAMPLE = {
    "id": 1,
    "input": "x",
    "messages": _CHAT,
    "scores": {"s": {"value": "C"}},
    "attachments": {"a": "b"},
}
AGENT_LOGS = [
    [
        _LINE | {"type": "user", "message": {"content": "<command-name>/a</command-name>"}},
        _LINE | {"type": "assistant", "message": {"content": [_USE]}, "origin": {"kind": "human"}},
        _LINE | {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}},
        {"type": "progress", "data": {"agentId": "a", "message": {"message": {"content": [_USE]}}}},
    ],
    [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/r", "git": {"repository_url": "h:r"}}},
        *({"type": "response_item", "payload": each} for each in _CHAT),
        {"type": "event_msg", "payload": {"type": "item_completed", "item": _RAN}},
    ],
    _EVENTS,
    {"instance_id": "a__b-1", "history": _EVENTS, "test_result": {"report": {"resolved": True}}},
    {
        "trajectory": [
            {"action": each, "observation": "Usage: x", "state": '{"open_file": "a"}'}
            for each in ("edit 1:2\nx\nend_of_edit", "str_replace_editor view a --view_range 1 2")
        ],
        "history": [{"role": "user", "agent": "a", "content": "ISSUE:\nx\nINSTRUCTIONS:"}],
    },
    {
        "version": 2,
        "eval": {"task": "t"},
        "samples": [_SAMPLE, _SAMPLE | {"events": [{"event": "tool", "function": "f"}]}],
    },
    {
        "info": {},
        "tasks": [{"id": "1"}],
        "simulations": [{"task_id": "1", "messages": _CHAT, "reward_info": {"reward": 1}}],
    },
    {"resourceSpans": [{"scopeSpans": [{"spans": _SPANS}]}]},
]

GEMMA_LOG = [
    {"event_type": kind, "timestamp": "2026-04-12T18:30:00Z", "agent": "worker", "data": data}
    for kind, data in {
        "run_start": {"run_id": "r"},
        "attempt_start": {"rule_id": "a", "attempt": 1, "title": "t"},
        "tool_call": {"tool": "apply_fix", "args": {"fix_script": "ls"}},
        "tool_result": {"tool": "apply_fix", "result": "ok"},
        "evaluation": {"rule_id": "a", "passed": False, "summary": "s"},
        "reflection": {"rule_id": "a", "text": "BANNED: x"},
    }.items()
]

_NODE = {"author": {"role": "user"}, "content": {"parts": ["I use vim."]}, "create_time": 1.7e9}
CONVERSATIONS = [
    {"title": "t", "current_node": "b", "mapping": {"a": {}, "b": {"parent": "a", "message": _NODE}}},
    {"name": "n", "chat_messages": [{"uuid": "a", "sender": "human", "text": "We decided to ship."}]},
    {"messages": _CHAT},
]

HOOK_EVENTS = [
    {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": "/", "prompt": "p", "error": "e"} | each
    for each in (
        {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_response": {"stdout": "1 passed"}},
        {"tool_name": "Edit", "tool_input": {"file_path": "a.py", "new_string": "x"}},
    )
]

FACTS = [
    {"text": "I live in Oslo", "key": "k", "value": 1, "at": "1 May 2020", "tags": "[1]", "importance": "0,5"}
]

FILES = ['{"a": 1}\n{"b": [2]}\n', '[\n{"a": 1},\n{"b": NaN}\n]', 'title\n\ntext;key\n"a\nb";c\n']
CHATS = ["[10:02] Ana: I prefer tea.\n**Assistant:** Noted.\n```\nx\n```\nUser: We decided to use Go."]
SCRIPTS = [
    "cd x && X=1 pytest -q | tail >o 2>&1",
    "cat <<E >f\n$(id)\nE\nfor a in b; do sed -i s/a/b/ $a; done &",
    "sudo -u a timeout 5 sh -c 'python -m b --c=\"é\" -- -d || true'",
    'run({"query": "SELECT a FROM b WHERE c = \'d\'", "ids": [1, null]})',
]
OUTPUTS = ["Exit code 1\nerror: cannot open /a/b.c: No space left\n2 failed, 1 passed in 0.2s"]
STATEMENTS = [
    "Actually, I meant Thursday at 3pm, not Friday.",
    "I no longer work at Acme; my manager is Bo since 12 May 2020.",
    "We moved from Oslo to Bergen and I don't like it.",
]
DATES = ["2026-04-12T18:30:00+02:00", "12 April 2026 6:30 pm GMT+2", "1700000000000", "13/04/26", "1,5%"]
SECRETS = [
    "curl -u a:b1 https://u:p@h/?sig=" + "x" * 20,
    "export TOKEN='a b' --password x",
    "My password is abc123. Cookie: a=bcdefghijk",
    "\x1b[1mtoken\x1b[0m: a1 Bearer abcdefg12",
]
URLS = ["postgresql://u:p%40@h:1,g:2/d?sslmode=require", "bolt://u:p@[::1]:7687", "https://H.example:443/"]
