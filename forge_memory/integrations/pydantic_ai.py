"""A pydantic-ai toolset over one skill's memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from dream.model import digest
from forge_memory.core.errors import ConflictError, InvalidInputError, NotFoundError
from forge_memory.core.fact_records import Fact
from forge_memory.core.loose_arguments import (
    AS_LIST,
    AS_TEXT,
    OPTIONAL,
    OPTIONAL_VERBATIM,
    OptionalText,
    Text,
)

try:
    from pydantic_ai import RunContext
    from pydantic_ai.toolsets import FunctionToolset, ToolsetTool
except ImportError as error:
    raise ImportError(
        "The pydantic-ai toolset needs its extra: pip install 'forge-memory[pydantic-ai]'"
    ) from error

if TYPE_CHECKING:
    from forge_memory import Facts, Memory

__all__ = ["MemoryToolset"]

_AGENT = "pydantic-ai"
_FEWEST_RETRIES = 3


@dataclass
class _FailedStep:
    command: str
    error: str


class MemoryToolset(FunctionToolset[Any]):
    """The tools recall, record, search, remember and forget.

    Args:
        memory, environment, max_tokens: The memory, the environment of its tasks, and the size of a recall.
        user: A name, or a function of the run's context. The model never chooses it.
        gate: Whether what the model remembers or forgets waits for a person.
    """

    def __init__(
        self,
        memory: "Memory",
        *,
        user: str | Callable[[RunContext[Any]], str | None] | None = None,
        environment: Mapping[str, str] | None = None,
        gate: bool = True,
        max_tokens: int = 600,
    ) -> None:
        super().__init__(id=f"forge-memory-{memory.skill}")
        self._memory, self._user, self._environment = memory, user, environment
        self._gate, self._max_tokens = gate, max_tokens
        for tool in (self._recall, self._record, self._search, self._remember, self._forget):
            self.add_function(tool, takes_ctx=True, name=tool.__name__.removeprefix("_"))

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        # By default, a second call that does not fit a tool's schema ends the run.
        return {
            name: replace(tool, max_retries=max(tool.max_retries, _FEWEST_RETRIES))
            for name, tool in (await super().get_tools(ctx)).items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        try:
            return await super().call_tool(name, tool_args, ctx, tool)
        except (InvalidInputError, NotFoundError, ConflictError) as error:
            # Not as a retry: a few wrong ids in a row would end the whole run.
            return f"Failed: {error}"

    def _recall(self, ctx: RunContext[Any], query: Text, error: OptionalText = None) -> str:
        """Get the rules, known errors, lessons and facts that bear on a task. Call it first.

        Args:
            query: The task or the question, in a sentence.
            error: The last error, if something has just failed.
        """
        known = self._facts(ctx).context(query, max_tokens=self._max_tokens // 3)
        packet = self._memory.recall(
            query,
            error=error,
            environment=self._environment,
            user=self._user_of(ctx),
            max_tokens=self._max_tokens - known.tokens,
        )
        return "\n\n".join(filter(None, (packet.text, known.text))) or "Nothing applies."

    def _record(
        self,
        ctx: RunContext[Any],
        task: Text,
        actions: Annotated[list[str | _FailedStep], AS_LIST],
        passed: bool,
        output: Annotated[Text, OPTIONAL_VERBATIM] = "",
    ) -> str:
        """Record an attempt at a task, so that later attempts can use it.

        Args:
            task: The task, in a sentence.
            actions: The commands or steps, exactly as they ran and in order. Give one that failed with
                its error, so that others are warned.
            passed: Whether it worked.
            output: The last output or error.
        """
        steps = [
            each if isinstance(each, str) else {"command": each.command, "ok": False, "output": each.error}
            for each in actions
        ]
        with self._memory.run(self._environment, id=ctx.run_id) as run:
            item = run.item(f"task-{digest(task.casefold().split())}", task, user=self._user_of(ctx))
            # The model is judging itself.
            return f"Recorded as {item.record(steps, passed, output=output, verified=False).id}."

    def _search(
        self, ctx: RunContext[Any], query: Text, history: Annotated[bool, OPTIONAL] = False
    ) -> list[dict[str, str]] | str:
        """Find stored facts with their ids, best first.

        Args:
            query: What to look for.
            history: Include facts that no longer hold.
        """
        return [
            _brief(fact) for fact in self._facts(ctx).search(query, history=history)
        ] or "No fact matches."

    def _remember(
        self,
        ctx: RunContext[Any],
        text: Text,
        key: OptionalText = None,
        value: Annotated[str | None, AS_TEXT, OPTIONAL_VERBATIM] = None,
        corrects: OptionalText = None,
    ) -> dict[str, str]:
        """Keep a lasting fact, or correct one. It may wait for a person's approval.

        Args:
            text: The fact, in one sentence that stands alone.
            key: What it is about, if that has one value at a time, such as appointment.day.
            value: That value, such as Friday.
            corrects: The id of a fact that was never true, and that this one replaces.
        """
        facts = self._facts(ctx)
        if corrects:
            return _brief(facts.correct(corrects, text, value=value))
        return _brief(facts.remember(text, key=key, value=value, source=_AGENT))

    def _forget(self, ctx: RunContext[Any], id: Text) -> str:
        """Erase a fact, when the user asks for that. It may wait for a person's approval.

        Args:
            id: The fact's id, from search.
        """
        waits = isinstance(self._facts(ctx).forget(id), Fact)
        return "Proposed. The fact stays until a person approves." if waits else "Erased."

    def _user_of(self, ctx: RunContext[Any]) -> str | None:
        return self._user(ctx) if callable(self._user) else self._user

    def _facts(self, ctx: RunContext[Any]) -> "Facts":
        return self._memory.facts(self._user_of(ctx), agent=_AGENT, gate=self._gate)


def _brief(fact: Fact) -> dict[str, str]:
    return {"id": fact.id, "text": fact.text, "state": fact.state, "reason": fact.reason}
