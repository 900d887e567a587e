"""The traps of each format, on small files."""

import json


def steps(attempt):
    return [
        each if isinstance(each, str) else each.get("command") or each["tool"] for each in attempt.actions
    ]


def call(name, arguments, id="same"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def trajectory(*commands, task="Write the greeting to a file", **more):
    agent = [
        {"source": "agent", "tool_calls": [{"function_name": "exec_command", "arguments": {"cmd": each}}]}
        for each in commands
    ]
    users = [{"source": "user", "message": "# AGENTS.md instructions"}, {"source": "user", "message": task}]
    return {"schema_version": "ATIF-v1.8", "steps": [*users, *agent], **more}


def test_tau_bench_pairs_by_position_and_never_reads_the_answer_key(command, write):
    traj = [
        {"role": "user", "content": "Cancel my flight"},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [call("find", '{"id": 1}'), call("cancel", "{oops")],
        },
        {"role": "tool", "tool_call_id": "same", "content": ""},
        {"role": "tool", "tool_call_id": "same", "content": "Error: no such flight"},
        {"role": "user", "content": "###STOP###"},
    ]
    info = {"task": {"instruction": "KEY", "actions": [{"name": "KEY"}]}}
    records = [
        {"task_id": 0, "trial": n, "reward": r, "info": info, "traj": traj} for n, r in enumerate((0.0, None))
    ]
    command("import", write("tau.json", records))
    first, second = command.attempts()
    assert (first.item, first.run, first.passed, second.passed) == ("0", "trial-0", False, None)
    assert first.actions == [
        {"tool": "find", "args": {"id": 1}},
        {"tool": "cancel", "args": "{oops", "ok": False, "output": "Error: no such flight"},
    ]
    assert "KEY" not in str(command.tables())


def test_openai_messages_in_each_layout_are_one_task_waiting_for_verdicts(command, write, tmp_path):
    def chat(script):
        return [
            {"role": "user", "content": [{"type": "text", "text": "List the files"}]},
            {"role": "assistant", "tool_calls": [call("bash", json.dumps({"command": script}))]},
            {"role": "tool", "content": "a b"},
        ]

    write("array.json", chat("ls"))
    write("lines.jsonl", {"messages": chat("ls -a")}, chat("ls -l"))
    write("one_a_line.jsonl", *chat("ls -R"))
    items = [{"type": "function_call", "name": "list", "arguments": "{}", "call_id": "c"}]
    write(
        "responses.json",
        [chat("")[0], *items, {"type": "function_call_output", "call_id": "c", "output": "a b"}],
    )
    write("settings.json", {"model": "x"})
    report = command("import", tmp_path)
    assert (report["without_verdict"], report["skipped_files"]) == (5, 1)
    found = command.attempts()
    assert [steps(each) for each in found] == [["ls"], ["ls -a"], ["ls -l"], ["ls -R"], ["list"]]
    assert len({(each.item, each.output) for each in found}) == 1 and found[0].output == "a b"


def test_mini_swe_agent_text_mode_and_a_report_that_comes_later(command, write, tmp_path):
    def turn(reply, result):
        return [{"role": "assistant", "content": reply}, {"role": "user", "content": result}]

    messages = [
        {
            "role": "user",
            "content": "<pr_description>\nThe parser drops the last row\n</pr_description> Rules.",
        },
        *turn("```bash\nrm a\n```\n```bash\nrm b\n```", "Please always provide EXACTLY ONE action"),
        *turn("```mswea_bash_command\nsleep 999\n```", "<returncode>-1</returncode>\n<output>\n</output>"),
        *turn("```bash\nmake\n```", "<returncode>0</returncode>\n<output>\ndone\n</output>"),
    ]
    record = {
        "trajectory_format": "mini-swe-agent-1.1",
        "info": {"exit_status": "Submitted"},
        "messages": messages,
    }
    write("out/night/a__b-1/a__b-1.traj.json", record)
    write("out/night/a__b-2/a__b-2.traj.json", messages)
    assert command("import", tmp_path)["without_verdict"] == 2
    write("model.night.json", {"resolved_ids": ["a__b-1"], "unresolved_ids": [], "error_ids": ["a__b-2"]})
    assert command("import", tmp_path)["added"] == {"attempts": 0, "verdicts": 1, "reflections": 0}
    first, second = command.attempts()
    assert (first.item, first.run, first.title) == ("a__b-1", "night", "The parser drops the last row")
    assert first.actions == [
        {"command": "sleep 999", "ok": False},
        {"command": "make", "ok": True, "output": "done\n"},
    ]
    assert (first.passed, second.passed) == (True, None)


def test_a_harbor_job(command, write, tmp_path):
    def result(name, **more):
        write(f"job/{name}/result.json", {"task_name": name, "trial_name": name, **more})

    write("job/result.json", {"n_total_trials": 4, "stats": {}})
    result("crashed", verifier_result=None, exception_info={"exception_type": "AgentTimeoutError"})
    result("partly", verifier_result={"rewards": {"style": 1, "tests": 0.5}})
    result(
        "staged", step_results=[{"step_name": n, "verifier_result": {"rewards": {"reward": 1}}} for n in "ba"]
    )
    result("text", verifier_result={"rewards": None})
    write("job/text/verifier/reward.txt", "1")
    write("job/text/agent/trajectory.json", trajectory("echo hi > f"))
    for name in "ab":
        write(f"job/staged/steps/{name}/agent/trajectory.json", trajectory(f"make {name}"))
    assert command("import", tmp_path / "job")["attempts"] == 4
    found = {each.item: each for each in command.attempts(run="job")}
    assert (found["crashed"].passed, found["crashed"].output) == (None, "AgentTimeoutError")
    assert (found["partly"].passed, found["partly"].score) == (False, 0.75)
    assert (found["staged"].passed, steps(found["staged"])) == (True, ["make b", "make a"])
    assert (found["text"].passed, found["text"].title) == (True, "Write the greeting to a file")
    assert command("import", tmp_path / "job/text/agent/trajectory.json")["added"]["attempts"] == 0


def test_atif_follows_continuations_and_subagents_but_stays_in_its_folder(command, write, tmp_path):
    first = trajectory("one", continued_trajectory_ref="a.json")
    references = [
        {"trajectory_id": "child"},
        {"trajectory_path": "../outside.json"},
        {"trajectory_path": "gone"},
    ]
    first["steps"][-1]["observation"] = {"results": [{"subagent_trajectory_ref": references}]}
    following = trajectory("one", "three", continued_trajectory_ref="a.json")
    following["steps"][2]["is_copied_context"] = True
    write("run/b.json", first | {"subagent_trajectories": [trajectory("two", trajectory_id="child")]})
    write("run/a.json", following)
    write("outside.json", trajectory("outside"))
    command("import", tmp_path / "run")
    assert [steps(each) for each in command.attempts()] == [["one", "two", "three"]]


def test_verdicts_by_attempt_item_and_report(command, write):
    lines = [{"id": f"{run}-{item}", "run": run, "item": item} for run in ("r1", "r2") for item in "abc"]
    command("import", write("attempts.jsonl", *lines))
    table = write(
        "v.csv", "Attempt;Item;Run;Passed", "r1-a;;;YES", ";b;r1;no", ";c;;yes", "nope;;;yes", "r1-c;;;void"
    )
    report = command("verdicts", table, exit_code=1)
    assert [(each["line"], each["cause"][:7]) for each in report["problems"]] == [
        (4, "Several"),
        (5, "There i"),
    ]
    swe = write("model.r2.json", {"resolved_ids": ["a", "z"], "empty_patch_ids": ["b"], "error_ids": ["c"]})
    assert command("verdicts", swe)["not_imported"] == 1
    assert command("verdicts", swe)["unchanged"] == 2
    command("verdicts", "-", stdin='{"item": "c", "reward": 0.5}')
    assert [each.passed for each in command.attempts()] == [True, False, None, True, False, False]
    assert command.attempts()[2].void and command.attempts()[5].score == 0.5


def test_keywords_and_numbers_in_other_spellings(command, write):
    shouted, unknown = trajectory("ls"), trajectory("ls")
    shouted["steps"][-1]["source"], unknown["steps"][-1]["source"] = " Agent", "robot"
    said = [
        {"role": "User", "content": "Build it"},
        {"role": "Assistant", "extra": {"actions": [{"command": "make"}]}},
        {"role": "Tool", "extra": {"returncode": 0.0}},
    ]
    mini = write("mini.json", {"trajectory_format": "mini-swe-agent-1.1", "messages": said})
    report = command("import", write("atif.jsonl", shouted, unknown), mini, exit_code=1)
    assert "robot" in report["problems"][0]["cause"]
    assert [each.actions for each in command.attempts()] == [["ls"], [{"command": "make", "ok": True}]]
