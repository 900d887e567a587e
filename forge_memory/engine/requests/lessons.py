"""What is asked about lessons: dreams, teaching, explanations, erasure and sharing."""

from collections.abc import Iterable
from datetime import UTC, datetime

from dream import model
from dream.actions.reader import action_text
from dream.lessons.rulings import sounds_like_a_rule, stated_id
from forge_memory.core import inputs, kinds
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Publication
from forge_memory.core.names import skill_name
from forge_memory.core.records import NO_PACKET, DreamReport, Lesson, Receipt, SkillOptions
from forge_memory.core.retention import Days, days
from forge_memory.core.values import Kind, argument
from forge_memory.engine import curation, dreaming, explain, forgetting, rewording, sharing
from forge_memory.engine.options import skill_options
from forge_memory.engine.requests.base import Answer, Needs, Request
from forge_memory.engine.retention import apply_retention
from forge_memory.facts import upkeep
from forge_memory.postgres.context import Skill
from forge_memory.postgres.options import PERIODS


def _skill_names(given: object, _: str) -> tuple[str, ...]:
    names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(map(skill_name, names))


_DAYS = Kind(days, Days | None)
_PROCEDURE = Kind(lambda given, what: kinds.ACTIONS.clean(given or (), what), kinds.ACTIONS.schema | None)


class Deciding(Request[Answer]):
    """A person's word on lessons."""

    decided_by: str | None = None
    """A token's name or an account's. No caller can give it as an argument."""

    def signer(self) -> dreaming.Signer | None:
        return dreaming.Signer(self.decided_by, self.reader) if self.decided_by else None


class Dream(Request[DreamReport]):
    """Turn what is new into lessons, and wait for the report."""

    route = "POST", "/dreams"
    dry_run: bool = argument(kinds.FLAG, False)
    graph: bool = argument(kinds.FLAG_THAT_IS_ON, True, "False leaves the graph to catch up later.")

    def perform(self, skill: Skill) -> DreamReport:
        report = dreaming.consolidate(skill, dry_run=self.dry_run)
        if not self.dry_run:
            rewording.reword(skill)
            upkeep.tend(skill)
            apply_retention(skill)
            if self.graph:
                dreaming.update_graph(skill)
        return report


class Revert(Deciding[DreamReport]):
    """Undo a dream."""

    route, needs = ("POST", "/dreams/revert"), Needs("reviewer", "revert a dream", all_users=True)
    id: str = argument(kinds.NAME, called="A dream's id")

    def perform(self, skill: Skill) -> DreamReport:
        return dreaming.set_held(skill, self.id, "revert", self.signer())


class Release(Deciding[DreamReport]):
    """Let a reverted dream's evidence count again."""

    route, needs = ("POST", "/dreams/release"), Needs("reviewer", "release a dream", all_users=True)
    id: str = argument(kinds.NAME, called="A dream's id")

    def perform(self, skill: Skill) -> DreamReport:
        return dreaming.set_held(skill, self.id, "release", self.signer())


class SearchLessons(Request[list[Lesson]]):
    """Shared lessons, through the graph."""

    route, metric = ("POST", "/lessons/search"), "search"
    query: str = argument(kinds.QUERY)
    valid_at: datetime | None = argument(kinds.MOMENT, None)
    known_at: datetime | None = argument(kinds.MOMENT, None)
    limit: int = argument(kinds.COUNT, 10)

    def perform(self, skill: Skill) -> list[Lesson]:
        return curation.search(skill, self.query, self.valid_at, self.known_at, self.limit)


class Why(Request[Explanation]):
    """Explain a lesson, packet, run, item, attempt, error, dream, fact or receipt."""

    route, metric = ("GET", "/why"), "why"
    id: str = argument(kinds.NAME, called="The id")

    hides_deciders: bool = False

    def perform(self, skill: Skill) -> Explanation:
        if self.id == NO_PACKET:
            return Explanation(id=self.id, kind="packet", state="empty", reason="memory was unavailable")
        found = explain.explain(skill, self.id, self.reader)
        is_hidden = self.hides_deciders or self.reader is not None
        return found if is_hidden else explain.with_decisions(skill, found)


class Teach(Deciding[Lesson]):
    """Add a lesson on a person's word."""

    route, needs, metric = ("POST", "/lessons"), Needs("reviewer", "teach", all_users=True), "teach"
    text: str = argument(kinds.REQUIRED_TEXT, called="A lesson's text")
    procedure: tuple[model.Action, ...] = argument(_PROCEDURE, None)
    environment: dict[str, str] = argument(kinds.LABELS, None)
    id: str | None = argument(kinds.OPTIONAL_NAME, None)
    category: str | None = argument(kinds.CATEGORY, None, "For a rule: only items of this category.")
    always: bool | None = argument(
        kinds.OPTIONAL_FLAG,
        None,
        "Makes it a rule, served to every task of its environment and category. Left out, it is true if "
        'there is a category, or the text says "always", "never" or "every".',
    )

    def ruling(self) -> model.Ruling:
        steps = tuple(map(action_text, self.procedure))
        sounds_so = self.category is not None or sounds_like_a_rule(self.text)
        return model.Ruling(
            id=inputs.id_or_new(self.id, "N"),
            kind="taught",
            lesson=stated_id(self.text, steps),
            text=self.text,
            procedure=steps,
            environment=model.environment_of(self.environment),
            category=self.category,
            always=sounds_so if self.always is None else self.always,
            at=self.written_at or datetime.now(UTC),
        )

    def perform(self, skill: Skill) -> Lesson:
        return curation.teach(skill, self.ruling(), self.signer())


class Retire(Deciding[None]):
    """Stop serving a lesson."""

    route, needs = ("POST", "/lessons/retire"), Needs("reviewer", "retire a lesson")
    lesson: str = argument(kinds.NAME, called="A lesson's id")
    reason: str = argument(kinds.TEXT, "")
    id: str | None = argument(kinds.OPTIONAL_NAME, None)

    def perform(self, skill: Skill) -> None:
        curation.retire(skill, self.lesson, self.reason or "a person retired it", self.id, self.signer())


class Options(Request[SkillOptions]):
    """Set those of the skill's options that are given, and answer with them all."""

    route, needs = ("POST", "/options"), Needs("admin", "see or set a skill's options", all_users=True)
    notes: bool | None = argument(kinds.OPTIONAL_FLAG, None, "Whether to keep and serve notes.")
    keep_packets_days: Days | None = argument(_DAYS, None, "After this long, dreams drop a packet's content.")
    keep_outputs_days: Days | None = argument(_DAYS, None, "And all but excerpts of an attempt's outputs.")
    dry_run: bool = argument(kinds.FLAG, False, "Set nothing, and say what retention would then drop.")

    def perform(self, skill: Skill) -> SkillOptions:
        periods = {name: getattr(self, name) for name in PERIODS}
        return skill_options(skill, self.notes, periods, dry_run=self.dry_run)


class Forget(Request[Receipt]):
    """Erase from every table and the graph one user, item, user's item, attempt or lesson."""

    route, needs, metric = ("POST", "/forget"), Needs("admin", "erase history"), "forget"
    user: str | None = argument(kinds.OPTIONAL_NAME, None)
    item: str | None = argument(kinds.OPTIONAL_NAME, None)
    attempt: str | None = argument(kinds.OPTIONAL_NAME, None)
    lesson: str | None = argument(kinds.OPTIONAL_NAME, None)
    dry_run: bool = argument(kinds.FLAG, False)

    def subject(self) -> dict[str, str]:
        return {kind: id for kind, id in self.as_json().items() if kind != "dry_run"}

    def perform(self, skill: Skill) -> Receipt:
        if len(self.subject()) != 1 and self.subject().keys() != {"user", "item"}:
            raise InvalidInputError(
                "Name one thing to forget: user=, item=, attempt= or lesson= (or a user's item)."
            )
        return forgetting.forget(skill, self.subject(), dry_run=self.dry_run)


class Publish(Request[Publication]):
    """Offer a copy of a lesson or a fact to other skills."""

    route, needs = ("POST", "/publications"), Needs("admin", "publish", all_users=True)
    id: str = argument(kinds.NAME, called="The id")

    def perform(self, skill: Skill) -> Publication:
        return sharing.publish(skill, self.id)


class Withdraw(Request[None]):
    """Take a publication back."""

    route, needs = (
        ("POST", "/publications/withdraw"),
        Needs("admin", "withdraw a publication", all_users=True),
    )
    id: str = argument(kinds.NAME, called="The id")

    def perform(self, skill: Skill) -> None:
        sharing.withdraw(skill, self.id)


class SearchPublications(Request[list[Publication]]):
    """What the skills that this token reaches have published. Each call is audited."""

    route = "POST", "/publications/search"
    query: str = argument(kinds.QUERY, "")
    skills: tuple[str, ...] | None = argument(Kind(_skill_names, list[str]).or_none(), None)
    limit: int = argument(kinds.COUNT, 10)

    def perform(self, skill: Skill) -> list[Publication]:
        return sharing.published(skill, self.query, self.skills, self.limit)
