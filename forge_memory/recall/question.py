"""What a recall is asked."""

from dataclasses import dataclass

from dream.model import Item


@dataclass(frozen=True, kw_only=True)
class Question:
    item: Item | None
    environment: str
    query: str = ""
    error: str = ""
    user: str | None = None
    run: str | None = None
    only_new: bool = False

    @property
    def extra_words(self) -> str:
        return f"{self.query}\n{self.error}".strip()

    def names(self, item: Item) -> bool:
        """Whether it has no item, and its query is this one's id or title."""
        return self.item is None and self.query.strip().lower() in (
            item.id.lower(),
            item.title.strip().lower() or None,
        )
