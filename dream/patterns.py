"""Regular expressions that are compiled at their first use. Compiling all would delay every start."""

import re
from typing import cast


class _Pattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        # From now on the compiled pattern's own method is found, and a use costs nothing more.
        found = vars(self)[name] = getattr(re.compile(self._source, self._flags), name)
        return found


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """It has a pattern's methods. The functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Pattern(source, flags))
