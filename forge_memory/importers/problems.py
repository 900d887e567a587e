"""What could not be taken in, and why."""

from collections.abc import Callable
from dataclasses import dataclass, field

MOST_LISTED = 1000


@dataclass(frozen=True)
class ImportProblem:
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{where}: {self.cause.removesuffix('.')}."


@dataclass
class Problems:
    """Each is told as it is found. Only the first are kept, so that a bad file cannot fill the memory."""

    tell: Callable[[str], None]
    count: int = 0
    listed: list[ImportProblem] = field(default_factory=list)

    def add(self, file: str, line: int | None, cause: object) -> None:
        problem = ImportProblem(file, line, str(cause))
        self.count += 1
        self.tell(str(problem))
        if len(self.listed) < MOST_LISTED:
            self.listed.append(problem)
