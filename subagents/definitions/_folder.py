"""Finds the files in a folder that may define agents or skills."""

import os
from pathlib import Path
from typing import NamedTuple

from ._problems import PassedOver, Problem

MAX_FILES = 5_000
MAX_ENTRIES = 100_000

_NOT_SEARCHED = {".git", ".venv", "venv", "node_modules", "__pycache__", "__MACOSX"}

Folder = str | os.PathLike[str]


class Files(NamedTuple):
    root: Path
    agents: list[Path]
    skills: list[Path]  # each a SKILL.md
    problems: list[Problem]
    passed_over: PassedOver

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def files_in(folder: Folder, *, of_agents: bool = False) -> Files:
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise NotADirectoryError(f"There is no folder at {root}.")
    found = Files(root, [], [], [], PassedOver())

    def unreadable(error: OSError) -> None:
        message = f"The folder cannot be read: {error.strerror}."
        found.problems.append(Problem(found.name(Path(error.filename)), None, message, True))

    seen, entries = set(), 0
    for parent, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES or len(found.agents) + len(found.skills) > MAX_FILES:
            break
        real = os.path.realpath(parent)
        if real in seen:  # Links can form a loop.
            folders.clear()
            continue
        seen.add(real)
        # Kubernetes keeps a second copy of mounted files in a folder that starts with "..".
        folders[:] = sorted(f for f in folders if f not in _NOT_SEARCHED and f[:2] != "..")
        paths = [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
        skill = next(filter(_is_skill, paths), None)
        if skill and not (of_agents and skill.parent == root):
            found.skills.append(skill)
            folders.clear()  # The rest is the skill's own.
        else:
            endings = (".md", ".markdown", ".md.txt")  # Notepad adds the last.
            found.agents.extend(
                p for p in paths if p.name.lower().endswith(endings) and p.is_file() and p != skill
            )
    if entries > MAX_ENTRIES or len(found.agents) + len(found.skills) > MAX_FILES:
        raise ValueError(
            f"{root} holds over {MAX_FILES:,} Markdown files, or {MAX_ENTRIES:,} of any kind."
        )
    found.agents.sort(key=lambda path: len(path.parts))  # Of two with one name, the first loads.
    return found


def _is_skill(path: Path) -> bool:
    """Outside `skills/`, a file in lower case may be an agent that is named "skill"."""
    in_skills = path.parent.parent.name.lower() == "skills"
    return path.name == "SKILL.md" or (in_skills and path.name.lower() == "skill.md")
