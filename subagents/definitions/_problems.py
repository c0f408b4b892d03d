"""What can be wrong with a file."""

from dataclasses import dataclass, field

from .._exceptions import SubagentsError


@dataclass(frozen=True)
class Problem:
    """Something wrong in a file. Its `str()` is one line for a person.

    Attributes:
        file: The path, relative to the folder.
        line: Where in it, if that is known.
        message: What is wrong.
        skipped: Whether the file was left out. Otherwise it loaded all the same.
    """

    file: str
    line: int | None
    message: str
    skipped: bool = False

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}, line {self.line}"
        ending = " It was not loaded." if self.skipped else ""
        return f"{where}: {self.message}{ending}"


class Fault(SubagentsError):
    """The file cannot be loaded as its author meant it."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def problem(self, file: str) -> Problem:
        return Problem(file, self.line, str(self), skipped=True)


class AsMeant(Problem):
    """It was not loaded, and that is what its author asked for."""


class SwitchedOff(Fault):
    def problem(self, file: str) -> Problem:
        return AsMeant(file, self.line, str(self), skipped=True)


@dataclass
class PassedOver:
    """What did no harm, and was not used."""

    keys: dict[str, list[str]] = field(default_factory=dict)  # each with the files that have it
    files: list[str] = field(default_factory=list)  # those that define no agent

    def add_keys(self, file: str, keys: list[str]) -> None:
        for key in keys:
            self.keys.setdefault(key, []).append(file)
