"""Real `create_agent` graphs, with a scripted model."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as builtin
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command, interrupt

from forge_memory.integrations import langchain
from forge_memory.integrations.langchain import MemoryMiddleware
from forge_memory.spool.files import spools_under
from tests.integrations.scripted_chat import ScriptedChat

TASK, CLOSED = "Ship the order", "The store is closed. Open it first."
THREAD = {"configurable": {"thread_id": "one"}}
OPEN, JAM, ASK = ("open_store", {}), ("jam", {}), ("ask", {})


def push(name, fails=False):
    return "push", {"name": name, "fails": fails}


@tool
def open_store():
    """Open the store."""
    return "opened"


@tool("push")
def pushing(name: str, fails: bool):
    """Push a record."""
    if fails:
        raise ToolException(CLOSED)
    return f"pushed {name}"


pushing.handle_tool_error = True


@tool
def jam():
    """Raise an error that nothing handles."""
    raise TimeoutError("the printer is jammed")


@tool
def ask():
    """Wait for a person."""
    return interrupt("May I?")


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    def run(agent, given, config=None, **more):
        given = {"messages": [given]} if isinstance(given, str | HumanMessage) else given
        if request.param == "sync":
            return agent.invoke(given, config, **more)
        return asyncio.run(agent.ainvoke(given, config, **more))

    return run


@pytest.fixture
def agent_for(shared, here):
    made = []

    def agent(*turns, scripts=None, tools=(), before=(), after=(), memory=shared, user=None, **options):
        model = ScriptedChat(scripts=scripts or {TASK: turns}, seen=[])
        made.append(MemoryMiddleware(memory, environment=here, user=user))
        middleware = [*before, made[-1], *after]
        graph = create_agent(model, [open_store, pushing, jam, ask, *tools], middleware=middleware, **options)
        graph.seen, graph.middleware = model.seen, made[-1]
        return graph

    yield agent
    for each in made:
        each.flush()


def outcomes(attempt):
    return [(each["tool"], each["ok"]) for each in attempt.actions]


def test_steps_are_recorded_and_a_verdict_makes_them_the_next_briefing(agent_for, invoke, shared, recorded):
    result = invoke(agent_for([push("a", True)], [OPEN], [push("a")], [("nothing", {})]), TASK)
    (attempt,) = recorded()
    assert outcomes(attempt) == [("push", False), ("open_store", True), ("push", True), ("nothing", False)]
    assert (attempt.passed, attempt.actions[0]["output"]) == (None, CLOSED)
    assert result.keys() == {"messages", "memory_attempt"}
    shared.attempt(result["memory_attempt"]).verdict(True)
    agent = agent_for([OPEN])
    result = invoke(agent, HumanMessage([{"type": "text", "text": TASK + "\n"}]))
    assert all("open_store()" in messages[0].text for messages in agent.seen) and len(agent.seen) == 2
    assert result["messages"][0].text.strip() == TASK


def test_a_plain_yes_goes_on_with_the_task_before_it(agent_for, recorded):
    agent = agent_for(scripts={"yes": [[OPEN]]})
    for request in (TASK, "Refund order A17"):
        agent.invoke({"messages": [("user", request), ("ai", "Are you sure?"), ("user", "yes")]})
    assert [each.title for each in recorded()] == [TASK, "Refund order A17"]


def test_advice_comes_with_the_error_and_only_once(agent_for, invoke, shared, here):
    shared.teach(f"If you read '{CLOSED}', ring the bell.", ["ring_bell()"], environment=here)
    agent = agent_for(scripts={"Say hello": [[push("a", True), push("b", True)], [push("c", True)]]})
    result = invoke(agent, "Say hello")
    told = [each for each in agent.seen[-1] if "ring_bell" in each.text]
    assert [type(each) for each in told] == [ToolMessage] and told[0].text.startswith(CLOSED)
    assert not any("ring_bell" in each.text for each in result["messages"])


def test_parallel_calls_keep_the_model_s_order_and_outlast_one_that_raises(agent_for, recorded):
    started, jammed = threading.Event(), threading.Event()

    @tool
    def slow():
        """Finish last."""
        started.set()
        return jammed.wait(30)

    @tool
    def snap():
        """Raise first."""
        started.wait(30)
        jammed.set()
        raise TimeoutError("the printer is jammed")

    with pytest.raises(TimeoutError):
        agent_for([OPEN], [("slow", {}), ("snap", {})], tools=[slow, snap]).invoke({"messages": [TASK]})
    (attempt,) = recorded()
    assert outcomes(attempt) == [("open_store", True), ("slow", True), ("snap", False)]


@pytest.mark.parametrize(
    ("last", "steps"),
    [([JAM], [("open_store", True), ("jam", False)]), (TimeoutError("no model"), [("open_store", True)])],
)
def test_steps_outlast_a_tool_or_a_model_that_raises(last, steps, agent_for, invoke, recorded):
    agent = agent_for([OPEN], last)
    with pytest.raises(TimeoutError) as raised:
        invoke(agent, TASK)
    assert [(outcomes(each), each.output, each.passed) for each in recorded()] == [
        (steps, f"TimeoutError: {raised.value}", None)
    ]
    agent.middleware.flush()
    assert len(recorded()) == 1


@pytest.mark.parametrize("limit", [5, 6, 8, 7, 9])
def test_steps_outlast_the_recursion_limit(limit, agent_for, invoke, recorded):
    ran = []

    @tool
    def count():
        """Count a call."""
        ran.append(1)

    others = [builtin.ModelCallLimitMiddleware(run_limit=99)] * (limit % 2)
    with pytest.raises(GraphRecursionError):
        invoke(
            agent_for(*[[("count", {})]] * 9, tools=[count], after=others), TASK, {"recursion_limit": limit}
        )
    assert [len(each.actions) for each in recorded()] == [len(ran)] != [0]


def test_a_limit_that_another_middleware_sets(agent_for, recorded, monkeypatch):
    def limited(how):
        limit = builtin.ModelCallLimitMiddleware(run_limit=1, exit_behavior=how)
        return agent_for([OPEN], [OPEN], after=[limit])

    assert limited("end").invoke({"messages": [TASK]})["memory_attempt"] == recorded()[0].id
    agent = limited("error")
    monkeypatch.setattr(langchain, "_IDLE_SECONDS", 0)
    for stored in (1, 2):
        with pytest.raises(Exception, match="limits exceeded"):
            agent.invoke({"messages": [TASK]})
        assert len(recorded()) == stored
    agent.middleware.flush()
    assert [outcomes(each) for each in recorded()] == [[("open_store", True)]] * 3


def test_a_request_that_is_cancelled_is_recorded(agent_for, recorded):
    async def cancel():
        reached = asyncio.Event()

        @tool
        async def hang():
            """Never answer."""
            reached.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(
            agent_for([OPEN], [("hang", {})], tools=[hang]).ainvoke({"messages": [TASK]})
        )
        await reached.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert [(outcomes(each), each.output) for each in recorded()] == [
        ([("open_store", True)], "CancelledError")
    ]


def test_a_stream_that_is_abandoned_is_recorded_when_the_process_ends(memory):
    program = f"""
from tests.integrations.test_langchain import *
model = ScriptedChat(scripts={{TASK: [[OPEN]]}}, seen=[])
agent = create_agent(model, [open_store], middleware=[MemoryMiddleware({memory.skill!r})])
next(each for each in agent.stream({{"messages": [TASK]}}) if "tools" in each)
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)
    assert [outcomes(each) for each in memory.attempts()] == [[("open_store", True)]]


def test_after_a_retry_by_an_outer_middleware_the_verdict_is_about_all_the_steps(agent_for, recorded):
    retry = builtin.ToolRetryMiddleware(max_retries=0)
    result = agent_for([JAM], [OPEN], before=[retry]).invoke({"messages": [TASK]})
    early, whole = recorded()
    assert (whole.id, outcomes(whole)) == (result["memory_attempt"], [("jam", False), ("open_store", True)])
    assert (early.run, early.item) == (whole.run, whole.item)


def test_conversations_that_share_an_agent_keep_their_own_steps_and_users(agent_for, shared):
    names, together = ["ana", "bo", "cem"], threading.Barrier(3)

    @tool
    def meet():
        """Wait until every conversation is under way."""
        return together.wait(30)

    agent = agent_for(
        scripts={f"Serve {name}": [[push(name)], [("meet", {})], [push(name)]] for name in names},
        tools=[meet],
        user=lambda runtime: runtime.context["user"],
    )
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda name: agent.invoke({"messages": [f"Serve {name}"]}, context={"user": name}), names
            )
        )
    for name in names:
        (attempt,) = shared.attempts(user=name)
        assert [each["args"].get("name") for each in attempt.actions] == [name, None, name]


def test_each_request_of_a_checkpointed_conversation_is_its_own_task(agent_for, invoke, recorded):
    scripts = {"Open up": [[OPEN]], "Wait": [[push("a")], [ASK]], TASK: [[push("b")]]}
    agent = agent_for(scripts=scripts, checkpointer=InMemorySaver())
    ids = [invoke(agent, request, THREAD)["memory_attempt"] for request in scripts]
    assert [len(each.actions) for each in recorded()] == [1, 1, 1]
    assert ids == [recorded()[0].id, None, recorded()[2].id]
    assert len({each.item for each in recorded()}) == 3


def test_a_pause_is_taken_up_by_another_process_and_a_refused_call_is_no_step(agent_for, invoke, recorded):
    saver = InMemorySaver()
    turns = [push("a", True)], [OPEN, ASK], [JAM], [push("a")]
    first, second = (
        agent_for(*turns, checkpointer=saver, after=[builtin.HumanInTheLoopMiddleware({"jam": True})])
        for _ in range(2)
    )
    invoke(first, TASK, THREAD)
    invoke(second, Command(resume="yes"), THREAD)
    assert recorded() == []
    invoke(first, Command(resume={"decisions": [{"type": "reject"}]}), THREAD)
    (attempt,) = recorded()
    assert outcomes(attempt) == [("push", False), ("open_store", True), ("ask", True), ("push", True)]


def test_a_shell_tool_s_call_is_a_command_and_a_tool_may_answer_with_a_command(agent_for, recorded):
    @tool
    def bash(command: str, runtime: ToolRuntime):
        """Run a command."""
        answer = ToolMessage("no rule", tool_call_id=runtime.tool_call_id, artifact={"exit_code": 2})
        return Command(update={"messages": [answer]})

    agent_for([("bash", {"command": "make"})], tools=[bash]).invoke({"messages": [TASK]})
    assert recorded()[0].actions == [{"command": "make", "ok": False, "output": "no rule"}]


def test_in_an_outage_the_agent_goes_on_and_its_steps_wait(agent_for, invoke, down, tmp_path):
    result = invoke(agent_for([push("a", True)], memory=down), TASK)
    (spool,) = spools_under(tmp_path, down)
    assert result["messages"][-1].text == "Done."
    assert result["memory_attempt"] in {spool.read(number).id for number in spool.waiting()}
