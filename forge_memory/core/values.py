"""Frozen values that are cleaned as they are made. Every request to a memory is one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from forge_memory.core.errors import InvalidInputError

REQUIRED = ...


class Kind(NamedTuple):
    """A sort of argument, such as an id or a time."""

    clean: Callable[[Any, str], Any]
    """From what a caller gave, and what to call it in an error. It leaves its own result as it is."""
    schema: Any
    """The type that REST documents."""
    limits: Mapping[str, Any] = {}

    def or_none(self) -> "Kind":
        return Kind(
            lambda v, what: None if v is None else self.clean(v, what), self.schema | None, self.limits
        )


class Argument(NamedTuple):
    kind: Kind
    default: object
    about: str | None
    called: str | None


def argument(
    kind: Kind, default: object = REQUIRED, about: str | None = None, *, called: str | None = None
) -> Any:
    """A field that callers give. `about` is for REST's documentation, and `called` for errors."""
    return field(metadata={"argument": Argument(kind, default, about, called)})


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Value:
    """Make one with `of`. A field that is no `argument` is context, which only our own code can set."""

    noun: ClassVar[str] = "A request"
    arguments: ClassVar[dict[str, Argument]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # With no repr, no log or traceback shows a user's text.
        made: Any = dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        cls.arguments = {each.name: each.metadata["argument"] for each in fields(made) if each.metadata}

    @classmethod
    def of(cls, given: object, /, **context: Any) -> Self:
        if not isinstance(given, Mapping):
            example = f'{{"{next(iter(cls.arguments))}": ...}}'
            raise InvalidInputError(
                f"{cls.noun} must be a mapping such as {example}, not {type(given).__name__}."
            )
        if unknown := sorted(map(str, given.keys() - cls.arguments)):
            raise InvalidInputError(
                f"{cls.noun} has no field {unknown[0][:40]!r}. Known: {', '.join(cls.arguments)}."
            )
        for name, (kind, default, _, called) in cls.arguments.items():
            context[name] = kind.clean(
                given.get(name, None if default is REQUIRED else default), called or name
            )
        return cls(**context).checked()

    def checked(self) -> Self:
        """For rules that concern several arguments."""
        return self

    def as_json(self) -> dict[str, Any]:
        """What `of` makes the same value from. It has no defaults: an earlier release may not know them."""
        held = ((name, getattr(self, name), each.default) for name, each in self.arguments.items())
        return {name: _plain(value) for name, value, default in held if value != default}


def nested(kind: type[Value]) -> Kind:
    return Kind(lambda given, _: given if isinstance(given, kind) else kind.of(given), kind)


def fields_of(record: Any) -> dict[str, Any]:
    """Of a dataclass that holds no other. Unlike `asdict`, it copies no value."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _plain(value: Any) -> Any:
    if isinstance(value, Value):
        return value.as_json()
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if is_dataclass(value) and not isinstance(value, type):
        return fields_of(value)
    return value.isoformat() if isinstance(value, datetime) else value
