"""A middleware that gives a LangChain agent a memory."""

import asyncio
import atexit
import contextlib
import math
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired

from forge_memory import Attempt, Memory, Run
from forge_memory.core.reading.sessions import only_assents
from forge_memory.importers.formats import common, tools
from forge_memory.integrations._following import FollowedTask, Setup, described

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
    from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr, ToolCallRequest
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage
    from langgraph.config import get_config
    from langgraph.errors import GraphBubbleUp, ParentCommand
    from langgraph.managed.is_last_step import RemainingStepsManager
    from langgraph.runtime import Runtime
    from langgraph.types import Command
except ImportError as error:
    raise ImportError(
        "The LangChain middleware needs its extra: pip install 'forge-memory[langchain]'"
    ) from error

__all__ = ["MemoryMiddleware"]

_ADVICE = "forge_memory"
"""In the metadata of the result of each call that ran: what was recalled for it, which may be nothing."""
_IDLE_SECONDS = 3_600


class _State(AgentState[Any]):
    memory_attempt: NotRequired[Annotated[str | None, OmitFromInput]]
    memory_task: NotRequired[Annotated[dict[str, Any] | None, PrivateStateAttr]]
    """What another process needs to go on from a checkpoint."""
    memory_steps_left: NotRequired[Annotated[int, PrivateStateAttr, RemainingStepsManager]]


@dataclass
class _Open:
    """A request that is under way. LangChain tells a middleware only of an end that is in order."""

    task: FollowedTask
    round_began: int
    """The graph's step at which the last tools ran."""
    last_step: float = math.inf
    """The last that the recursion limit allows."""
    touched_at: float = field(default_factory=time.monotonic)
    turn: int = 0
    calls_added: set[str | None] = field(default_factory=set)
    calls_running: int = 0
    ending: str | None = None
    """Set once the agent may not come back, and so the steps should not wait."""

    def add(self, call: ToolCall, step: dict[str, Any], messages: Sequence[AnyMessage]) -> None:
        asked = next((each.tool_calls for each in reversed(messages) if isinstance(each, AIMessage)), [])
        index = next((at for at, each in enumerate(asked) if each["id"] == call["id"]), 0)
        self.calls_added.add(call["id"])
        self.task.add(step, (self.turn, index))

    def catch_up(self, messages: Sequence[AnyMessage]) -> None:
        """Add the calls that ran in another process, before this one took up the checkpoint."""
        calls: dict[str | None, ToolCall] = {}
        for message in messages:
            if isinstance(message, AIMessage):
                calls = {
                    each["id"]: each for each in message.tool_calls if each["id"] not in self.calls_added
                }
            has_run = _ADVICE in message.response_metadata
            if isinstance(message, ToolMessage) and has_run and (call := calls.get(message.tool_call_id)):
                self.calls_added.add(call["id"])
                self.turn += 1
                self.task.add(_step(call, message), (self.turn, -1))


class MemoryMiddleware(AgentMiddleware[_State, Any]):
    """Recalls at the start of each request and on a tool's error, and records the tool calls.

    The agent's result has the attempt's id as `memory_attempt`, for a verdict.

    Args:
        memory: A skill's name, a `Memory`, or a `Run` to record in.
        environment: What decides whether a step works, such as `{"crm": "staging"}`.
        user: A name, or a function of the runtime. It makes the tasks, and what they teach, private.
        max_tokens: The most tokens in each recall.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Memory | Run | str,
        *,
        environment: Mapping[str, str] | None = None,
        user: str | Callable[[Runtime[Any]], str | None] | None = None,
        max_tokens: int = 600,
    ) -> None:
        self._setup, self._user = Setup.of("langchain", memory, environment, max_tokens), user
        self._open: dict[str, _Open] = {}
        self._lock = threading.Lock()

    def flush(self) -> None:
        """Record the requests that were cancelled or left paused. The end of the process does so too."""
        for key in list(self._open):
            self._close(key)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        earlier, idle_since = state.get("memory_task") or {}, time.monotonic() - _IDLE_SECONDS
        for key, each in list(self._open.items()):
            if key == earlier.get("key") or (each.touched_at < idle_since and not each.calls_running):
                self._close(key)
        said = [each for each in reversed(state["messages"]) if isinstance(each, HumanMessage)]
        asked = said[0] if said else None
        text = next((each.text for each in said if not only_assents(each.text)), asked.text if asked else "")
        user = self._user(runtime) if callable(self._user) else self._user
        task = FollowedTask(self._setup, text, user=user)
        kept = {"key": task.key, "text": text, "user": user, "message": asked and asked.id}
        self._keep(task)
        return {"memory_task": kept | {"briefing": task.briefing()}, "memory_attempt": None}

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        request = self._request_of(state)
        attempt = request and self._close(request.task.key)
        return {"memory_task": None, "memory_attempt": attempt and attempt.id}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        work = self._request_of(request.state)
        try:
            with _asking_the_model(work, request.state):
                return handler(_with_memory(request))
        finally:
            _record_if_ending(work)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]
    ) -> Any:
        work = self._request_of(request.state)
        try:
            with _asking_the_model(work, request.state):
                return await handler(_with_memory(request))
        finally:
            await _arecord_if_ending(work)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        work = self._request_of(request.state)
        try:
            with self._calling(work, request):
                result = handler(request)
                _follow(work, request, result)
                return result
        finally:
            _record_if_ending(work)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        work = self._request_of(request.state)
        try:
            with self._calling(work, request):
                result = await handler(request)
                await asyncio.to_thread(_follow, work, request, result)
                return result
        finally:
            await _arecord_if_ending(work)

    @contextlib.contextmanager
    def _calling(self, work: _Open | None, request: ToolCallRequest) -> Iterator[None]:
        if work is None:
            yield
            return
        call, messages = request.tool_call, request.state["messages"]
        step = _graph_step()
        with self._lock:
            work.calls_running += 1
            # Another round would take as many steps as the last one did.
            if step + (step - work.round_began) > work.last_step:
                work.ending = work.ending or ""
            work.round_began = step
        try:
            yield
        except ParentCommand:  # The tool hands over to another agent.
            work.add(call, _action(call), messages)
            work.ending = work.ending or ""
            raise
        except GraphBubbleUp:  # A pause. The call is made again after it.
            raise
        except Exception as error:
            work.add(call, _action(call) | {"ok": False, "output": described(error)}, messages)
            work.ending = described(error)
            raise
        except BaseException as error:
            work.ending = work.ending or described(error)
            raise
        finally:
            with self._lock:
                work.calls_running -= 1

    def _request_of(self, state: Any) -> _Open | None:
        """None in a conversation that was paused before it had this middleware."""
        if not (kept := state.get("memory_task")):
            return None
        if (work := self._open.get(kept["key"])) is None:
            work = self._keep(FollowedTask(self._setup, kept["text"], user=kept["user"], key=kept["key"]))
        with self._lock:
            work.catch_up(state["messages"][_place_of(kept["message"], state["messages"]) :])
        work.touched_at = time.monotonic()
        return work

    def _keep(self, task: FollowedTask) -> _Open:
        with self._lock:
            if not self._open:
                atexit.register(self.flush)
            return self._open.setdefault(task.key, _Open(task, _graph_step()))

    def _close(self, key: str) -> Attempt | None:
        with self._lock:
            work = self._open.pop(key, None)
            if not self._open:
                atexit.unregister(self.flush)
        return work.task.record() if work else None


@contextlib.contextmanager
def _asking_the_model(work: _Open | None, state: Any) -> Iterator[None]:
    if work:
        work.ending, work.turn = None, work.turn + 1
        work.last_step = _graph_step() + state.get("memory_steps_left", math.inf)
    try:
        yield
    except BaseException as error:
        if work and not isinstance(error, GraphBubbleUp):
            work.ending = described(error)
        raise


def _graph_step() -> int:
    return int(get_config()["metadata"]["langgraph_step"])


def _record_if_ending(work: _Open | None) -> None:
    """Of calls that run side by side, the last to finish does it."""
    if work and work.ending is not None and not work.calls_running:
        work.task.record(work.ending)


async def _arecord_if_ending(work: _Open | None) -> None:
    if work and work.ending is not None:
        await asyncio.to_thread(_record_if_ending, work)


def _follow(work: _Open | None, request: ToolCallRequest, result: object) -> None:
    if work is None:
        return
    call = request.tool_call
    answer = next((each for each in _answers_in(result) if each.tool_call_id == call["id"]), None)
    step = _step(call, answer) if answer else _action(call)
    work.add(call, step, request.state["messages"])
    if answer:
        answer.response_metadata[_ADVICE] = work.task.advice_on(step)


def _answers_in(result: object) -> Iterator[ToolMessage]:
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, Command) and isinstance(result.update, dict):
        yield from _answers_in(result.update.get("messages"))
    elif isinstance(result, list):
        for each in result:
            yield from _answers_in(each)


def _action(call: ToolCall) -> dict[str, Any]:
    return tools.step_of(call["name"], call["args"])


def _step(call: ToolCall, answer: ToolMessage) -> dict[str, Any]:
    step = _action(call)
    code = answer.artifact.get("exit_code") if isinstance(answer.artifact, dict) else None
    ok = False if answer.status == "error" else code == 0 if isinstance(code, int) else None
    # A tool that runs a command returns in good order even if the command fails.
    unless_it_says = {} if "command" in step else {"ok": True}
    return step | unless_it_says | tools.outcome_of(step, common.text_of(answer.content), ok)


def _place_of(request: str | None, messages: Sequence[AnyMessage]) -> int:
    """If a summary has replaced the user's request, that summary's."""
    asked = [at for at, each in enumerate(messages) if isinstance(each, HumanMessage)]
    return next((at for at in asked if messages[at].id == request), asked[-1] if asked else 0)


def _with_memory(request: ModelRequest) -> ModelRequest:
    """Only the model sees what was recalled. The conversation's own messages stay as they are."""
    state: Any = request.state
    if not (kept := state.get("memory_task")):
        return request
    start, messages = _place_of(kept["message"], request.messages), [*request.messages]
    for at, message in enumerate(messages[start:], start):
        is_request = at == start and isinstance(message, HumanMessage)
        if recalled := kept["briefing"] if is_request else message.response_metadata.get(_ADVICE):
            said = message.content
            more = (
                f"{said}\n\n{recalled}"
                if isinstance(said, str)
                else [*said, {"type": "text", "text": recalled}]
            )
            messages[at] = message.model_copy(update={"content": more})
    return request.override(messages=messages)
