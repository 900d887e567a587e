"""mini-swe-agent's agents, with a memory."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from forge_memory import Attempt, Memory, Run
from forge_memory.core.errors import InvalidInputError
from forge_memory.integrations._following import FollowedTask, Setup, described

try:
    from minisweagent import Environment, Model
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.agents.interactive import InteractiveAgent
    from minisweagent.exceptions import InterruptAgentFlow, Submitted
except ImportError as error:
    raise ImportError(
        "The mini-swe-agent classes need their extra: pip install 'forge-memory[mini-swe-agent]'"
    ) from error

__all__ = ["InteractiveMemoryAgent", "MemoryAgent"]

_Message = dict[str, Any]
_NEW_TASK = "The user added a new task: "


class MemoryAgent(DefaultAgent):
    """A `DefaultAgent` that recalls at the start and on errors, and records its commands.

    After `run`, even one that raised, `attempt` is what it recorded, which has no verdict yet. It is None if
    memory could not take it.

    Args:
        model, env, kwargs: As for `DefaultAgent`.
        memory: A skill's name, a `Memory`, or a `Run` to record in. By default, `FORGE_MEMORY_SKILL`.
        memory_environment: What decides whether a step works, such as `{"repository": "shop"}`.
        memory_user: Makes the tasks, and what they teach, private to this user.
        memory_max_tokens: The most tokens in each recall.
    """

    def __init__(
        self,
        model: Model,
        env: Environment,
        *,
        memory: Memory | Run | str | None = None,
        memory_environment: Mapping[str, str] | None = None,
        memory_user: str | None = None,
        memory_max_tokens: int = 600,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, env, **kwargs)
        if not (memory := memory or os.environ.get("FORGE_MEMORY_SKILL")):
            raise InvalidInputError('Name a skill: give memory="NAME", or set FORGE_MEMORY_SKILL.')
        self._setup = Setup.of("mini-swe-agent", memory, memory_environment, memory_max_tokens)
        self._user = memory_user
        self._task: FollowedTask | None = None
        self._unsaid: list[str] = []
        self.attempt: Attempt | None = None

    def run(self, task: str = "", **kwargs: Any) -> dict[str, Any]:
        """Work on a task. With `instance_id=`, that is the item's id; otherwise its words make one."""
        self._begin(task, kwargs.get("instance_id"))
        try:
            result = super().run(task, **kwargs)
        except BaseException as error:
            self._finish(described(error))
            raise
        self._finish(str(result.get("exit_status", "")).removeprefix("Submitted"))
        return result

    def query(self) -> _Message:
        # Only now: a model's API wants each call's result to follow the call.
        if recalled := "\n\n".join(filter(None, self._unsaid)):
            self.add_messages(self.model.format_message(role="user", content=recalled))
        self._unsaid.clear()
        return super().query()

    def execute_actions(self, message: _Message) -> list[_Message]:
        if message.get("role") == "user":  # A command that the user typed.
            return super().execute_actions(message)
        # The observations would not do: they leave out the commands of a turn that ends early.
        env, self.env = self.env, _Watched(self.env, self._add_step)
        try:
            return super().execute_actions(message)
        finally:
            self.env = env

    def _begin(self, task: str, item: str | None = None) -> None:
        self._task, self.attempt = FollowedTask(self._setup, task, item=item, user=self._user), None
        self._unsaid = [self._task.briefing()]

    def _add_step(self, step: dict[str, Any]) -> None:
        if self._task:
            self._task.add(step)
            self._unsaid.append(self._task.advice_on(step))

    def _finish(self, ending: str) -> None:
        self.attempt = self._task.record(ending) if self._task else None


class InteractiveMemoryAgent(MemoryAgent, InteractiveAgent):
    """The same for `InteractiveAgent`, which asks before it runs a command. Give this one to `mini`."""

    def step(self) -> list[_Message]:
        try:
            return super().step()
        except InterruptAgentFlow as interruption:
            for message in interruption.messages:
                if message.get("extra", {}).get("interrupt_type") == "UserNewTask":
                    self._finish("")
                    self._begin(message["content"].removeprefix(_NEW_TASK))
            raise


class _Watched:
    """An environment that tells of each command that it runs."""

    def __init__(self, env: Environment, tell: Callable[[dict[str, Any]], None]) -> None:
        self._env, self._tell = env, tell

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def execute(self, action: dict[str, Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        step = {"command": action.get("command", "")}
        try:
            result = self._env.execute(action, *args, **kwargs)
        except Submitted:
            # What follows the word that submits only prints the answer.
            self._tell(step | {"ok": True, "read_only": step["command"].startswith("echo ") or None})
            raise
        except BaseException:
            self._tell(step)  # The environment broke, or the user stopped it. Neither says how it went.
            raise
        code, said = result.get("returncode"), (result.get("output"), result.get("exception_info"))
        output = "\n".join(str(each) for each in said if each)
        self._tell(step | {"ok": None if code is None else code == 0, "output": output})
        return result
