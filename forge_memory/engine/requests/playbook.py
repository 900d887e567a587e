"""The request for a playbook."""

from forge_memory.core import kinds
from forge_memory.core.playbooks import DEFAULT_TOKENS, Playbook
from forge_memory.core.values import argument
from forge_memory.engine.requests.base import Request
from forge_memory.postgres.context import Skill


class WritePlaybook(Request[Playbook]):
    """What shared tasks have taught about one environment, as Markdown."""

    route = "POST", "/playbook"
    environment: dict[str, str] = argument(kinds.LABELS, None, "By default, the one with the most tasks.")
    max_tokens: int = argument(kinds.COUNT, DEFAULT_TOKENS)

    def perform(self, skill: Skill) -> Playbook:
        from forge_memory.engine.playbook.writing import playbook  # A run never needs it.

        return playbook(skill, self.environment, self.max_tokens)
