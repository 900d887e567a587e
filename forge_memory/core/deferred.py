"""Import a module at its first use, so that a process waits only for what it does."""

import gc
import importlib
from types import ModuleType
from typing import Any


def load(module: str) -> ModuleType:
    """An import makes many objects and frees none, so the garbage collector rests meanwhile."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        if was_enabled:
            gc.enable()


class Deferred:
    """Stands for a module. The standard library's `LazyLoader` is not safe with threads in Python 3.11."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(importlib.import_module(self._module), name)
