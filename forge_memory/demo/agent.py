"""A scripted agent, in place of an LLM. It remembers nothing between tasks but what a packet tells it."""

from random import Random

from forge_memory import Packet
from forge_memory.demo.target import Task

_LOOKS = ("ls conf", "pwd")
_THINKS_OF_RELOADING = 0.5


class ScriptedAgent:
    def __init__(self, task: Task, run: int) -> None:
        # The same luck with memory and without.
        self._random = Random(f"{run} {task.id}")
        self._ideas = {command.format(task.service): note for command, note in task.family.approaches.items()}
        self._hunches = self._random.sample(list(self._ideas), len(self._ideas))
        self._reload = f"sh bin/reload {task.service}"
        self._edits_settings = task.family.name == "quiet"
        self._tried: list[str] = []

    def act(self, packet: Packet | None) -> list[str]:
        commands = self._advised(packet) or self._guess(packet)
        self._tried += commands
        return commands

    def reflect(self, commands: list[str]) -> str:
        """Like many real reflections, it names the idea and leaves out the reload that made it count."""
        return next(self._ideas[command] for command in commands if command in self._ideas)

    def _advised(self, packet: Packet | None) -> list[str]:
        # It runs only commands that it could have thought of, so nothing stored can make it do harm.
        known = {*self._ideas, *_LOOKS, self._reload}
        for lesson in packet.lessons if packet else ():
            untried = any(step in self._ideas and step not in self._tried for step in lesson.procedure)
            if untried and known.issuperset(lesson.procedure):
                return lesson.procedure
        return []

    def _guess(self, packet: Packet | None) -> list[str]:
        failed = {dead_end.action for dead_end in packet.dead_ends} if packet else set()
        idea = min(self._hunches, key=lambda command: (command in self._tried, command in failed))
        reloads = self._edits_settings and self._random.random() < _THINKS_OF_RELOADING
        return [self._random.choice(_LOOKS), idea, *([self._reload] if reloads else [])]
