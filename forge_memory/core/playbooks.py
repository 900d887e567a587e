"""What `Memory.playbook` returns."""

from dataclasses import dataclass

DEFAULT_TOKENS = 2000


@dataclass(frozen=True, kw_only=True)
class Playbook:
    """What memory has learned about one environment, for a person to review and an agent to start from."""

    text: str
    """Markdown. Empty when there is nothing to say."""
    tokens: int
    environment: dict[str, str]
    tasks: int
    """How many shared tasks it was learned from."""
    ids: list[str]
    """Of its lines, in order, for `why`."""
    left_out: int
    """How many more lines there would be without the budget."""
    pending: int
    """How many attempts wait for a dream, and are not in it yet."""
    other_environments: list[dict[str, str]]
    """Up to twenty that it does not cover, those of the most tasks first."""

    def __str__(self) -> str:
        return self.text
