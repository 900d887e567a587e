"""The real agent loop and a real shell, with the package's own scripted models."""

import pytest
import yaml
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import test_models as scripted
from minisweagent.models.utils.content_string import get_content_string
from minisweagent.run.mini import app
from prompt_toolkit import PromptSession
from typer.testing import CliRunner

from forge_memory import InvalidInputError
from forge_memory.integrations.mini_swe_agent import InteractiveMemoryAgent, MemoryAgent
from forge_memory.postgres.skills import drop_skill
from forge_memory.spool.files import spools_under
from tests.importers.logs import read

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
TEMPLATES = {"system_template": "Use the shell.", "instance_template": "Please solve this issue: {{task}}"}
GONE, THERE = "sh5 list.sh", "sh list.sh"


def model_of(*turns, api="text"):
    """Each turn is a command, a list of them, or an error for the model to raise."""

    def actions(turn):
        if isinstance(turn, BaseException):
            return [{"raise": turn}]
        commands = [turn] if isinstance(turn, str) else turn
        return [{"command": each, "tool_call_id": f"call_{at}"} for at, each in enumerate(commands)]

    kind, output = {
        "text": (scripted.DeterministicModel, lambda turn: scripted.make_output("", turn, cost=0)),
        "tools": (
            scripted.DeterministicToolcallModel,
            lambda turn: scripted.make_toolcall_output("", [], turn),
        ),
        "responses": (
            scripted.DeterministicResponseAPIToolcallModel,
            lambda turn: scripted.make_response_api_output("", turn),
        ),
    }[api]
    return kind(outputs=[output(actions(turn)) for turn in turns])


@pytest.fixture
def agent_for(shared, here, tmp_path):
    (tmp_path / "list.sh").write_text("echo milk\n")

    def made(*turns, api="text", kind=MemoryAgent, **options):
        options = {"memory": shared, "memory_environment": here, "cost_limit": 0, **TEMPLATES, **options}
        return kind(model_of(*turns, api=api), LocalEnvironment(cwd=str(tmp_path)), **options)

    return made


def outcomes(attempt):
    return [(each["command"], each["ok"]) for each in attempt.actions]


def recalled(agent):
    """By the place of the message."""
    texts = enumerate(map(get_content_string, agent.messages))
    return {at: text for at, text in texts if text.startswith("Past attempts")}


def test_what_two_tasks_met_is_told_to_the_third_once(agent_for, shared, recorded):
    for task in ("Read the shopping list", "Count what is to be bought"):
        assert agent_for(GONE, THERE, SUBMIT).run(task)["exit_status"] == "Submitted"
    first = recorded()[0]
    assert outcomes(first) == [(GONE, False), (THERE, True), (SUBMIT, True)]
    assert (first.passed, first.output, first.actions[1]["output"]) == (None, "", "milk\n")
    shared.dream(graph=False)
    agent = agent_for(GONE, SUBMIT)
    agent.run("Translate the welcome banner")
    ((place, briefing),) = recalled(agent).items()
    assert place == 2 and "sh5: " in briefing and THERE in briefing


@pytest.mark.parametrize("api", ["text", "tools", "responses"])
def test_advice_on_an_error_follows_all_the_results_of_its_turn(api, agent_for, shared, recorded):
    shared.teach("Install libpq-dev when pg_config is not found.", ["apt-get install libpq-dev"])
    agent = agent_for(["pg_config_x 2>&1 | sed s/_x//", THERE], "pg_config_x", [THERE, SUBMIT], api=api)
    agent.run("Water the plants")
    ((place, advice),) = recalled(agent).items()
    assert place == 5 and "libpq-dev" in advice
    assert [command for command, _ in outcomes(recorded()[0])][-2:] == [THERE, SUBMIT]


def test_a_harness_names_the_task_and_the_run_and_gives_the_verdict(agent_for, shared, recorded):
    with shared.run(id="nightly") as run:
        agent = agent_for("touch done", SUBMIT, memory=run)
        agent.run("Mark the job as done", instance_id="job-7")
        agent.attempt.verdict(True)
    assert [(each.run, each.item, each.passed) for each in recorded()] == [("nightly", "job-7", True)]
    again = agent_for(SUBMIT)
    again.run("Mark the job as done", instance_id="job-7")
    assert "touch done" in recalled(again)[2]


def test_steps_outlast_a_limit_and_a_crash(agent_for, recorded):
    assert agent_for(GONE, THERE, step_limit=1).run("Read it")["exit_status"] == "LimitsExceeded"
    for error in (ConnectionError("no model"), KeyboardInterrupt()):
        agent = agent_for(THERE, error)
        agent.save = lambda path: None  # The scripted error is no JSON.
        with pytest.raises(type(error)):
            agent.run("Read it")
        assert agent.attempt.id == recorded()[-1].id
    assert [(outcomes(each), each.output, each.passed) for each in recorded()] == [
        ([(GONE, False)], "LimitsExceeded", None),
        ([(THERE, True)], "ConnectionError: no model", None),
        ([(THERE, True)], "KeyboardInterrupt", None),
    ]


def test_a_person_s_own_and_refused_commands_are_left_out_and_a_new_task_is_its_own(
    agent_for, recorded, monkeypatch
):
    typed = iter(["no", "/u", "ls", "/y", "Now say goodbye", ""])
    monkeypatch.setattr(PromptSession, "prompt", lambda *_, **__: next(typed))
    turns = ("rm list.sh", "pwd", THERE, SUBMIT, "echo bye", SUBMIT)
    agent_for(*turns, kind=InteractiveMemoryAgent, api="tools").run("Read the list")
    assert [outcomes(each) for each in recorded()] == [
        [(THERE, True), (SUBMIT, True)],
        [("echo bye", True), (SUBMIT, True)],
    ]
    assert len({each.item for each in recorded()}) == 2


def test_the_mini_command_takes_the_class_and_its_settings(memory, tmp_path, monkeypatch):
    monkeypatch.setenv("MSWEA_CONFIGURED", "true")
    script = {"outputs": model_of(GONE, SUBMIT).config.outputs, "model_class": "deterministic"}
    (tmp_path / "script.yaml").write_text(yaml.safe_dump({"model": script}))
    words = ["--agent-class", "forge_memory.integrations.mini_swe_agent.InteractiveMemoryAgent"]
    for spec in ("mini.yaml", f"agent.memory={memory.skill}", "agent.memory_environment.repository=shop"):
        words += ["-c", spec]
    words += ["-c", tmp_path / "script.yaml", "-m", "scripted", "-o", tmp_path / "saved.traj.json"]
    done = CliRunner().invoke(app, [*map(str, words), "-t", "Read the list", "-y", "--exit-immediately"])
    assert done.exit_code == 0, done.output
    (attempt,) = memory.attempts()
    assert (outcomes(attempt)[0], attempt.environment) == ((GONE, False), {"repository": "shop"})
    (saved,) = read(tmp_path / "saved.traj.json").attempts
    assert saved.item.id == attempt.item


def test_in_an_outage_the_agent_goes_on_and_its_steps_and_verdict_wait(agent_for, down, tmp_path):
    agent = agent_for(GONE, SUBMIT, memory=down)
    assert agent.run("Read the list")["exit_status"] == "Submitted"
    agent.attempt.verdict(False)
    (spool,) = spools_under(tmp_path, down)
    assert {"record", "verdict"} <= {spool.read(number).kind for number in spool.waiting()}


def test_a_memory_that_raises_costs_a_warning(agent_for, memory, postgres_url):
    agent = agent_for(GONE, SUBMIT, memory=memory)
    drop_skill(postgres_url, memory.skill)
    with pytest.warns(UserWarning, match="did not take"):
        assert agent.run("Read the list")["exit_status"] == "Submitted"
    assert agent.attempt is None


@pytest.mark.parametrize("wrong", [{"memory": None}, {"memory": 7}, {"memory_max_tokens": -1}])
def test_a_wrong_setting_is_refused_before_the_agent_runs(agent_for, wrong):
    with pytest.raises(InvalidInputError):
        agent_for(**wrong)
