"""What the web page asks about things that have not happened. Nothing is stored, and none has a route."""

from dream import model
from forge_memory.core import kinds
from forge_memory.core.values import argument
from forge_memory.engine import curation
from forge_memory.engine.requests.base import Request
from forge_memory.engine.requests.lessons import Revert
from forge_memory.engine.requests.runs import Asking
from forge_memory.postgres.context import Skill
from forge_memory.postgres.page import runs
from forge_memory.recall.question import Question
from forge_memory.recall.rehearsal import Rehearsal
from forge_memory.recall.serve import rehearse


class TryReverting(Request[list[model.Change]]):
    needs = Revert.needs
    id: str = argument(kinds.NAME, called="A dream's id")

    def perform(self, skill: Skill) -> list[model.Change]:
        return curation.try_reverting(skill, self.id)


class TryTask(Asking, Request[Rehearsal]):
    """What `item.recall()` would return, for the stored task with this id or title, or else for a new one."""

    task: str = argument(kinds.REQUIRED_TEXT, called="The task")
    category: str | None = argument(kinds.CATEGORY, None)
    environment: dict[str, str] = argument(kinds.LABELS, None)
    user: str | None = argument(kinds.OPTIONAL_NAME, None)

    def perform(self, skill: Skill) -> Rehearsal:
        words = self.task.strip()
        with skill.database.transaction(user=self.user) as connection:
            stored = runs.item_named(connection, words, self.user)
        title = "" if stored else kinds.TITLE.clean(words, "The task")
        id = stored["id"] if stored else title
        owner = stored["user"] if stored else self.user
        item = model.Item(
            key=model.item_key(id, owner), id=id, title=title, category=self.category, user=owner
        )
        where = model.environment_of(self.environment)
        question = Question(item=item, environment=where, error=self.error, user=owner)
        return rehearse(skill, question, limit=self.limit, max_tokens=self.max_tokens)
