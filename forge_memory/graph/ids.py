"""Graphiti merges on `uuid` across groups, so each one is derived from the skill and from what it names."""

import json
import uuid

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "forge-memory")


def uuid_of(skill: str, kind: str, *identity: object) -> str:
    return str(uuid.uuid5(_NAMESPACE, json.dumps([skill, kind, *identity])))


def skill_uuid(skill: str) -> str:
    return uuid_of(skill, "Skill")


def lesson_uuid(skill: str, lesson: str) -> str:
    return uuid_of(skill, "Lesson", lesson)


def item_uuid(skill: str, key: str) -> str:
    return uuid_of(skill, "Item", key)


def error_uuid(skill: str, pitfall: str) -> str:
    """A pitfall's id is made from its error's signature."""
    return uuid_of(skill, "Error", pitfall)


def version_uuid(skill: str, lesson: str, version: int) -> str:
    return uuid_of(skill, "LESSON", lesson, version)
