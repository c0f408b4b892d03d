"""Instructions that an agent loads only when it needs them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from .._decoding import Unreadable, read_text_file
from .._errors import Refusal
from ..tools import OwnTool, text_parameter
from ._catalogue import Catalogue

READ_SKILL = "read_skill"
MAX_FILE_MB = 1
MAX_LISTED_FILES = 200

_READ = """\
Load a skill: instructions for one kind of work. When one fits your task, load it first, and \
follow it. You can read a skill's files, but not run them."""


@dataclass(frozen=True)
class Skill:
    """An agent always sees the name and the description. It can load the rest.

    Args:
        name: What the model loads it by.
        description: When it is of use.
        body: The instructions.
        folder: Where the files that they refer to are.

    Example:
        >>> Subagent("clerk", "Drafts.", skills=[Skill("refunds", "How to word a refund.", text)])
    """

    name: str
    description: str
    body: str = field(repr=False)
    folder: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.description, self.body)):
            raise TypeError("A skill's name, description and body must be text.")
        if not self.name.strip() or not self.description.strip():
            raise ValueError("A skill needs a name and a description.")
        if self.folder is not None:
            object.__setattr__(self, "folder", Path(self.folder).resolve())


def as_skills(given: Iterable[Skill]) -> tuple[Skill, ...]:
    skills = tuple(given) if isinstance(given, Iterable) else None
    if skills is None or not all(isinstance(skill, Skill) for skill in skills):
        raise TypeError("skills must be a list of Skill. For a folder, use load_skills(folder).")
    if len({skill.name for skill in skills}) < len(skills):
        raise ValueError("Two skills have the same name.")
    return skills


def skill_tools(skills: Sequence[Skill]) -> list[OwnTool]:
    named = {skill.name: skill for skill in skills}
    catalogue = Catalogue("skills", {skill.name: skill.description for skill in skills})

    def read_skill(skill: str, file: str = "") -> str:
        if skill not in named:
            raise Refusal(f"There is no skill named {skill!r}.")
        folder = named[skill].folder
        if file.strip():
            return _read(Path(folder) if folder else None, file.strip())
        files = sorted(islice(_files_in(Path(folder)), MAX_LISTED_FILES)) if folder else []
        return named[skill].body + (f"\n\nIts files: {', '.join(files)}" if files else "")

    parameters = {
        "skill": catalogue.parameter(),
        "file": text_parameter("Empty for its instructions, or the path of one of its files."),
    }
    description = f"{_READ}\n\nSkills:\n{catalogue.listing}"
    read = OwnTool(read_skill, READ_SKILL, description, parameters)
    return [read, catalogue.finder()] if catalogue.has_more else [read]


def _inside(folder: Path, name: str) -> Path | None:
    """A file of the skill's own: not hidden, and not reached by a link that leads out."""
    try:
        path = (folder / name).resolve()
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        return path if path.is_file() and not hidden else None
    except (OSError, ValueError, RuntimeError):
        return None


def _files_in(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(names):
            relative = Path(parent, name).relative_to(folder).as_posix()
            if relative.lower() != "skill.md" and _inside(folder, relative):
                yield relative


def _read(folder: Path | None, name: str) -> str:
    path = folder and _inside(folder, name.replace("\\", "/"))
    if not path:
        raise Refusal(f"The skill has no file {name!r}.")
    try:
        return read_text_file(path, MAX_FILE_MB)
    except Unreadable as fault:
        raise Refusal(f"{name} {fault}") from None
