"""Calls that cannot do without the store."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

_C = TypeVar("_C", bound=type)


def delegating(to: Callable[[Any], object]) -> Callable[[_C], _C]:
    """Each public method that the class does not override goes to the plain object that `to` gives."""

    def delegate(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Any, /, *arguments: Any, **options: Any) -> Any:
            return getattr(to(self), method.__name__)(*arguments, **options)

        return call

    def decorate(cls: _C) -> _C:
        for name, method in vars(cls.__bases__[0]).items():
            if callable(method) and not name.startswith("_") and name not in vars(cls):
                setattr(cls, name, delegate(method))
        return cls

    return decorate
