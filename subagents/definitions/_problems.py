"""What can be wrong with a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """`file` is relative to the folder. Unless it was `skipped`, it loaded all the same."""

    file: str
    line: int | None
    message: str
    skipped: bool = False

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{where}: {self.message}{' It was not loaded.' * self.skipped}"


class Fault(Exception):
    """The file cannot be loaded as its author meant it."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def problem(self, file: str) -> Problem:
        return Problem(file, self.line, str(self), skipped=True)
