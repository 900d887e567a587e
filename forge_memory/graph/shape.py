"""The nodes and edges that stand for lessons. docs/reference/schemas.md describes them."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from dream.lessons.changes import UNNAMED_PLACE, naming_only
from dream.model import CUT, NEVER, Action, Item, Scope, describe, digest, facts_of
from forge_memory.graph.graphiti import EntityEdge, EntityNode, EpisodeType, EpisodicEdge, EpisodicNode
from forge_memory.graph.ids import item_uuid, lesson_uuid, skill_uuid, uuid_of, version_uuid
from forge_memory.graph.timeline import LessonVersion, Span
from forge_memory.postgres.graph_feed import FeedAttempt, FeedLesson

Role = dict[str, bool | None]
"""What an attempt was to a lesson."""
Sentence = tuple[str, list[float]]
"""An edge's fact, with its vector."""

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


@dataclass(frozen=True)
class Held:
    """What the graph holds of some lessons, by uuid."""

    mentions: dict[str, Role] = field(default_factory=dict)
    edges: dict[str, str] = field(default_factory=dict)
    """The digest of each."""


class Subgraph:
    """Collects one write. Everything in it follows from Postgres alone, so a rebuild gives the same."""

    def __init__(self, skill: str, held: Held | None = None) -> None:
        self.skill = skill
        self.entities: dict[str, EntityNode] = {}
        self.episodes: dict[str, EpisodicNode] = {}
        self.edges: list[EntityEdge] = []
        self.mentions: list[EpisodicEdge] = []
        self.roles: dict[str, Role] = {}
        """By the uuid of a mention."""
        self.awaited: list[str] = []
        """The lessons that edges point to, and whose own turn is still to come."""
        self.outdated = held or Held()
        """What the graph holds, less what turns out to stand as it is."""

    def item_uuid(self, key: str) -> str:
        return item_uuid(self.skill, key)

    def add_item(self, item: Item) -> str:
        attributes = {"id": item.id, "key": item.key, "title": item.title, "category": item.category}
        return self.add_entity(self.item_uuid(item.key), "Item", item.id, item.title, attributes)

    def add_lesson(self, stored: FeedLesson, vector: list[float]) -> None:
        lesson, example = stored.lesson, stored.lesson.examples[0]
        shared_facts = {name for place in stored.places for name in facts_of(place)}
        attributes = {
            "id": lesson.id,
            "kind": lesson.kind,
            "state": lesson.state,
            "reason": lesson.reason,
            "version": stored.version,
            "position": stored.position,
            "since": lesson.since.astimezone(UTC),
            "text": lesson.text,
            "procedure": first_steps(lesson.procedure),
            "recovered": first_steps(example.recovered),
            "matters": first_steps(example.matters),
            "aliases": list(lesson.aliases),
            "separating_facts": [name for name in lesson.separating_facts if name in shared_facts],
            "passes": sum(each.passes for each in lesson.stats),
            "failures": sum(each.failures for each in lesson.stats),
            "error": example.error,
            "action": example.action,
            "required_in": [_scope(each) for each in lesson.scopes],
            "failing_steps": first_steps(sorted({each.step for each in lesson.breakages})),
        }
        uuid = lesson_uuid(self.skill, lesson.id)
        self.add_entity(uuid, "Lesson", lesson.id, lesson.text, attributes, stored.created_at, vector)
        if lesson.kind == "note":
            self.entities[uuid].labels.append("Note")
            self.entities[uuid].attributes["answer"] = example.answer

    def add_version(self, version: LessonVersion, vector: list[float], places: frozenset[str]) -> None:
        entry = version.entry
        attributes = {
            "lesson": entry.lesson_id,
            "version": entry.version,
            "dream": entry.dream_id,
            "what": entry.what,
            "why": naming_only(places, entry.why),
        }
        self._add_edge(
            version_uuid(self.skill, entry.lesson_id, entry.version),
            "LESSON",
            (skill_uuid(self.skill), lesson_uuid(self.skill, entry.lesson_id)),
            attributes,
            entry.at,
            version.span,
            ("\n".join([entry.text, *first_steps(entry.procedure)]), vector),
        )

    def add_relations(self, stored: FeedLesson, around: Surroundings) -> None:
        own = lesson_uuid(self.skill, stored.lesson.id)
        # A note is not followed, so no task passes or fails by it.
        if stored.lesson.kind != "note":
            self._add_standings(stored, own)
        self._add_other_lessons(stored, own, around.lessons)
        self.add_evidence(stored, around)

    def add_evidence(self, stored: FeedLesson, around: Surroundings) -> None:
        own, lesson = lesson_uuid(self.skill, stored.lesson.id), stored.lesson
        for key in sorted(stored.among(lesson.quoted_items & around.items.keys())):
            if self.relate(stored, "LEARNED_ON", (own, self.item_uuid(key)), {}):
                self.add_item(around.items[key])
        if lesson.kind != "note":
            self._add_trials(stored, own, around.items)
        self._add_attempts(stored, own, around)

    def leave_out_episodes(self, uuids: Collection[str]) -> None:
        """The graph has them, with their items and environments. Their mentions of lessons stay."""
        held = set(uuids)
        self.episodes = {uuid: each for uuid, each in self.episodes.items() if uuid not in held}
        self.mentions = [e for e in self.mentions if e.uuid in self.roles or e.source_node_uuid not in held]

    def add_actions(self, actions: Mapping[str, Sequence[Action]]) -> None:
        """By attempt. They are large, and so are fetched last, for just the episodes that will be written."""
        for episode in self.episodes.values():
            episode.content = _content(actions[episode.name])

    def _add_standings(self, stored: FeedLesson, own: str) -> None:
        for standing in (each for each in stored.lesson.stats if each.environment in stored.places):
            record = asdict(standing) | {"environment": cut(describe(standing.environment), LONGEST_NAME)}
            self.relate(stored, "EVIDENCE_IN", (own, self._environment(standing.environment)), record)

    def _add_trials(self, stored: FeedLesson, own: str, items: Mapping[str, Item]) -> None:
        outcomes = Counter((trial.item, trial.passed) for trial in stored.lesson.trials)
        for key in sorted(stored.among({key for key, _ in outcomes} & items.keys())):
            record = {"passes": outcomes[key, True], "failures": outcomes[key, False]}
            if self.relate(stored, "TRIED_ON", (own, self.item_uuid(key)), record):
                self.add_item(items[key])

    def _add_other_lessons(self, stored: FeedLesson, own: str, present: frozenset[str]) -> None:
        lesson = stored.lesson
        for each in lesson.superseded:
            if each.by in present:
                where = describe(each.environment) if each.environment in stored.places else UNNAMED_PLACE
                said = {"environment": where, "reason": each.reason}
                successor = lesson_uuid(self.skill, each.by)
                self.relate(stored, "SUPERSEDES", (successor, own), said, within=each.environment)
        for link in lesson.links:
            # Both lessons hold the link, and one edge is enough.
            if link.to in present and lesson.id < link.to:
                self.relate(stored, link.kind, (own, lesson_uuid(self.skill, link.to)), {})
        if lesson.merged_into and lesson.merged_into in present:
            self.relate(stored, "MERGED_INTO", (own, lesson_uuid(self.skill, lesson.merged_into)), {})

    def _add_attempts(self, stored: FeedLesson, own: str, around: Surroundings) -> None:
        lesson = stored.lesson
        sources = {source.attempt for source in lesson.sources}
        outcomes = {trial.attempt: trial.passed for trial in lesson.trials}
        for id in sorted(sources.union(outcomes) & around.attempts.keys()):
            attempt = around.attempts[id]
            if not stored.among([attempt.item]):
                continue
            role = {"source": id in sources, "passed": outcomes.get(id)}
            mention = uuid_of(self.skill, "MENTIONS", self._episode_uuid(attempt), own)
            # An attempt never changes, so a lesson's old evidence need not be written again.
            if self.outdated.mentions.get(mention) == role:
                del self.outdated.mentions[mention]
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
                content="",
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
                name=cut(name, LONGEST_NAME),
                summary=summary,
                name_embedding=vector,
                created_at=created_at.astimezone(UTC),
                attributes=dict(attributes),
            )
        return uuid

    def relate(
        self,
        owner: FeedLesson,
        name: str,
        ends: tuple[str, str],
        attributes: Mapping[str, object],
        *,
        within: str = "",
        span: Span | None = None,
        sentence: Sentence | None = None,
    ) -> bool:
        """False if the graph holds it just so. Without a sentence, no search finds it."""
        start = [span.valid_at.astimezone(UTC).isoformat()] if span else []
        uuid = uuid_of(self.skill, name, *ends, within, *start)
        attributes = {"lesson": owner.lesson.id, **attributes}
        return self._add_edge(uuid, name, ends, attributes, owner.created_at, span, sentence)

    def _add_edge(
        self,
        uuid: str,
        name: str,
        ends: tuple[str, str],
        attributes: Mapping[str, object],
        created_at: datetime,
        span: Span | None,
        sentence: Sentence | None,
    ) -> bool:
        fact, vector = sentence or ("", None)
        given = (span.valid_at, span.invalid_at, span.expired_at) if span else (None, None, None)
        valid_at, invalid_at, expired_at = (each and each.astimezone(UTC) for each in given)
        created_at = created_at.astimezone(UTC)
        said = digest(
            fact, attributes, [str(each) for each in (created_at, valid_at, invalid_at, expired_at)]
        )
        if self.outdated.edges.get(uuid) == said:
            del self.outdated.edges[uuid]
            return False
        self.edges.append(
            EntityEdge(
                uuid=uuid,
                group_id=self.skill,
                source_node_uuid=ends[0],
                target_node_uuid=ends[1],
                name=name,
                fact=fact,
                fact_embedding=vector,
                created_at=created_at,
                valid_at=valid_at,
                invalid_at=invalid_at,
                expired_at=expired_at,
                attributes={**attributes, "digest": said},
            )
        )
        return True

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
    return cut(text, _LONGEST_CONTENT)


def first_steps(steps: Sequence[str]) -> list[str]:
    """The first ones, with a mark if there are more."""
    kept, room = [], _LONGEST_STEPS
    for step in steps:
        kept.append(cut(step, room))
        if (room := room - len(step)) < 0:
            break
    return kept


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]} {CUT}"
