"""The nodes and edges that stand for lessons. docs/reference/schemas.md describes them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from dream.lessons.changes import UNNAMED_PLACE, naming_only
from dream.model import CUT, NEVER, Action, Item, Scope, describe, facts_of
from forge_memory.graph.graphiti import EntityEdge, EntityNode, EpisodeType, EpisodicEdge, EpisodicNode
from forge_memory.graph.ids import lesson_uuid, skill_uuid, uuid_of, version_uuid
from forge_memory.graph.timeline import LessonVersion
from forge_memory.postgres.graph_feed import FeedAttempt, FeedLesson

Role = dict[str, bool | None]
"""What an attempt was to a lesson."""

_LONGEST_CONTENT = 4000
# Graphiti indexes names, and a key of Neo4j's indexes holds about 8,000 bytes.
LONGEST_NAME = 1_900
# A lesson's steps can be as large as its attempt, and Neo4j holds a whole write in memory.
_LONGEST_STEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What lessons may point to. Whatever is private or erased is absent, and gets no edge."""

    lessons: frozenset[str]
    items: Mapping[str, Item]
    attempts: Mapping[str, FeedAttempt]


class Subgraph:
    """Collects one write. Everything in it follows from Postgres alone, so a rebuild gives the same."""

    def __init__(self, skill: str, held: Mapping[str, Role] | None = None) -> None:
        self.skill = skill
        self.entities: dict[str, EntityNode] = {}
        self.episodes: dict[str, EpisodicNode] = {}
        self.edges: list[EntityEdge] = []
        self.mentions: list[EpisodicEdge] = []
        self.roles: dict[str, Role] = {}
        """By the uuid of a mention."""
        self.awaited: list[str] = []
        """The lessons that edges point to, and whose own turn is still to come."""
        self.outdated = dict(held or {})
        """The mentions that the graph holds, less those that turn out to stand as they are."""

    def add_item(self, item: Item) -> str:
        attributes = {"id": item.id, "key": item.key, "title": item.title, "category": item.category}
        return self.add_entity(uuid_of(self.skill, "Item", item.key), "Item", item.id, item.title, attributes)

    def add_lesson(self, stored: FeedLesson, vector: list[float]) -> None:
        lesson, example = stored.lesson, stored.lesson.examples[0]
        shared_facts = {name for place in stored.places for name in facts_of(place)}
        attributes = {
            "id": lesson.id,
            "kind": lesson.kind,
            "state": lesson.state,
            "reason": lesson.reason,
            "version": stored.version,
            "since": lesson.since.astimezone(UTC),
            "text": lesson.text,
            "procedure": _steps(lesson.procedure),
            "recovered": _steps(example.recovered),
            "matters": _steps(example.matters),
            "aliases": list(lesson.aliases),
            "separating_facts": [name for name in lesson.separating_facts if name in shared_facts],
            "passes": sum(each.passes for each in lesson.stats),
            "failures": sum(each.failures for each in lesson.stats),
            "error": example.error,
            "action": example.action,
            "required_in": [_scope(each) for each in lesson.scopes],
            "failing_steps": _steps(sorted({each.step for each in lesson.breakages})),
        }
        uuid = lesson_uuid(self.skill, lesson.id)
        self.add_entity(uuid, "Lesson", lesson.id, lesson.text, attributes, stored.created_at, vector)

    def add_version(self, version: LessonVersion, vector: list[float], places: frozenset[str]) -> None:
        entry = version.entry
        self.edges.append(
            EntityEdge(
                uuid=version_uuid(self.skill, entry.lesson_id, entry.version),
                group_id=self.skill,
                source_node_uuid=skill_uuid(self.skill),
                target_node_uuid=lesson_uuid(self.skill, entry.lesson_id),
                name="LESSON",
                fact="\n".join([entry.text, *_steps(entry.procedure)]),
                fact_embedding=vector,
                valid_at=version.valid_at,
                invalid_at=version.invalid_at,
                created_at=entry.at.astimezone(UTC),
                expired_at=version.expired_at,
                attributes={
                    "lesson": entry.lesson_id,
                    "version": entry.version,
                    "dream": entry.dream_id,
                    "what": entry.what,
                    "why": naming_only(places, entry.why),
                },
            )
        )

    def add_relations(self, stored: FeedLesson, around: Surroundings) -> None:
        self._add_standings(stored)
        self._add_items(stored, around.items)
        self._add_other_lessons(stored, around.lessons)
        self._add_attempts(stored, around)

    def _add_standings(self, stored: FeedLesson) -> None:
        for standing in (each for each in stored.lesson.stats if each.environment in stored.places):
            record = asdict(standing) | {"environment": _cut(describe(standing.environment), LONGEST_NAME)}
            self._relate(stored, "EVIDENCE_IN", self._environment(standing.environment), record)

    def _add_items(self, stored: FeedLesson, items: Mapping[str, Item]) -> None:
        for key in sorted(stored.lesson.quoted_items & items.keys()):
            self._relate(stored, "LEARNED_ON", self.add_item(items[key]), {})
        outcomes = Counter((trial.item, trial.passed) for trial in stored.lesson.trials)
        for key in sorted({key for key, _ in outcomes} & items.keys()):
            record = {"passes": outcomes[key, True], "failures": outcomes[key, False]}
            self._relate(stored, "TRIED_ON", self.add_item(items[key]), record)

    def _add_other_lessons(self, stored: FeedLesson, present: frozenset[str]) -> None:
        lesson = stored.lesson
        for each in lesson.superseded:
            if each.by in present:
                where = describe(each.environment) if each.environment in stored.places else UNNAMED_PLACE
                said = {"environment": where, "reason": each.reason}
                successor = lesson_uuid(self.skill, each.by)
                self._relate(stored, "SUPERSEDES", successor, said, inward=True, within=each.environment)
        for link in lesson.links:
            # Both lessons hold the link, and one edge is enough.
            if link.to in present and lesson.id < link.to:
                self._relate(stored, link.kind, lesson_uuid(self.skill, link.to), {})
        if lesson.merged_into and lesson.merged_into in present:
            self._relate(stored, "MERGED_INTO", lesson_uuid(self.skill, lesson.merged_into), {})

    def _add_attempts(self, stored: FeedLesson, around: Surroundings) -> None:
        lesson, own = stored.lesson, lesson_uuid(self.skill, stored.lesson.id)
        sources = {source.attempt for source in lesson.sources}
        outcomes = {trial.attempt: trial.passed for trial in lesson.trials}
        for id in sorted(sources.union(outcomes) & around.attempts.keys()):
            attempt = around.attempts[id]
            role = {"source": id in sources, "passed": outcomes.get(id)}
            mention = uuid_of(self.skill, "MENTIONS", self._episode_uuid(attempt), own)
            # An attempt never changes, so a lesson's old evidence need not be written again.
            if self.outdated.get(mention) == role:
                del self.outdated[mention]
            else:
                self.roles[self._mention(self._episode(attempt, around.items[attempt.item]), own)] = role

    def _environment(self, environment: str) -> str:
        facts = [f"{key}={value}" for key, value in facts_of(environment).items()]
        uuid = uuid_of(self.skill, "Environment", environment)
        return self.add_entity(uuid, "Environment", describe(environment), "", {"facts": facts})

    def _episode_uuid(self, attempt: FeedAttempt) -> str:
        return uuid_of(self.skill, "attempt", attempt.id, attempt.seq)

    def _episode(self, attempt: FeedAttempt, item: Item) -> EpisodicNode:
        """No verdict or reflection: those can change or be erased while its lessons stay the same."""
        uuid = self._episode_uuid(attempt)
        if uuid not in self.episodes:
            self.episodes[uuid] = EpisodicNode(
                uuid=uuid,
                group_id=self.skill,
                name=attempt.id,
                source=EpisodeType.text,
                source_description=attempt.run,
                content=_content(attempt.actions),
                valid_at=attempt.at.astimezone(UTC),
                created_at=attempt.recorded_at.astimezone(UTC),
            )
            self._mention(self.episodes[uuid], self.add_item(item))
            self._mention(self.episodes[uuid], self._environment(attempt.environment))
        return self.episodes[uuid]

    def add_entity(
        self,
        uuid: str,
        label: str,
        name: str,
        summary: str,
        attributes: Mapping[str, object],
        created_at: datetime = NEVER,
        vector: list[float] | None = None,
    ) -> str:
        if uuid not in self.entities:
            self.entities[uuid] = EntityNode(
                uuid=uuid,
                group_id=self.skill,
                labels=[label],
                name=_cut(name, LONGEST_NAME),
                summary=summary,
                name_embedding=vector,
                created_at=created_at.astimezone(UTC),
                attributes=dict(attributes),
            )
        return uuid

    def _relate(
        self,
        owner: FeedLesson,
        name: str,
        other: str,
        attributes: Mapping[str, object],
        *,
        inward: bool = False,
        within: str = "",
    ) -> None:
        """With no fact and no vector, such an edge never takes a lesson's place in a search."""
        own = lesson_uuid(self.skill, owner.lesson.id)
        source, target = (other, own) if inward else (own, other)
        self.edges.append(
            EntityEdge(
                uuid=uuid_of(self.skill, name, source, target, within),
                group_id=self.skill,
                source_node_uuid=source,
                target_node_uuid=target,
                name=name,
                fact="",
                created_at=owner.changed_at.astimezone(UTC),
                attributes={"lesson": owner.lesson.id, **attributes},
            )
        )

    def _mention(self, episode: EpisodicNode, entity: str) -> str:
        uuid = uuid_of(self.skill, "MENTIONS", episode.uuid, entity)
        self.mentions.append(
            EpisodicEdge(
                uuid=uuid,
                group_id=self.skill,
                source_node_uuid=episode.uuid,
                target_node_uuid=entity,
                created_at=episode.created_at,
            )
        )
        return uuid


def _scope(scope: Scope) -> str:
    place = describe(scope.environment) if facts_of(scope.environment) else "any environment"
    return f"{scope.category} tasks in {place}" if scope.category else place


def _content(actions: Sequence[Action]) -> str:
    text = "\n".join(
        action.command
        if action.command is not None
        else f"{action.tool}({json.dumps(action.args, ensure_ascii=False, sort_keys=True)})"
        for action in actions
    )
    return _cut(text, _LONGEST_CONTENT)


def _steps(steps: Sequence[str]) -> list[str]:
    """The first ones, with a mark if there are more."""
    kept, room = [], _LONGEST_STEPS
    for step in steps:
        kept.append(_cut(step, room))
        if (room := room - len(step)) < 0:
            break
    return kept


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]} {CUT}"
