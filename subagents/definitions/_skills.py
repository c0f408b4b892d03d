"""Skills from folders that hold a SKILL.md."""

import logging
from dataclasses import replace
from pathlib import Path

from ..agents import Skill
from ._folder import Files, Folder, files_in
from ._front_matter import read_document
from ._problems import AsMeant, Fault, Problem, SwitchedOff
from ._values import is_on

_READ_KEYS = ("name", "description", "disablemodelinvocation")
_UNENFORCED_KEYS = ("disallowedtools", "hooks")

log = logging.getLogger("subagents")


def load_skills(folder: Folder) -> list[Skill]:
    """The skill in a folder that has a SKILL.md, or all those below it.

    One with `disable-model-invocation: true` is left out, with a warning.

    Args:
        folder: A skill's folder, or one that holds skills.

    Raises:
        ValueError: There is none, or one cannot be read. It names the file.

    Example:
        >>> Subagent("editor", "Edits.", skills=load_skills("skills"))
    """
    files = files_in(folder)
    skills = read_skills(files)
    faults = [p for p in files.problems if p.skipped and not isinstance(p, AsMeant)]
    if faults or not files.skills:
        raise ValueError(" ".join(map(str, faults)) or f"{files.root} holds no SKILL.md.")
    for problem in files.problems:
        log.warning("%s", problem)
    return list(skills.values())


def read_skills(files: Files) -> dict[Path, Skill]:
    """By their folders. Faults join `files.problems`."""
    skills: dict[Path, Skill] = {}
    homes: dict[tuple[Path, str], Path] = {}
    for path in files.skills:
        try:
            skill = _read(path, files)
        except Fault as fault:
            files.problems.append(fault.problem(files.name(path)))
            continue
        first = homes.setdefault((path.parents[1], skill.name), path)
        if first == path:
            skills[path.parent] = skill
        else:
            message = f"{files.name(first)} also defines the skill {skill.name!r}."
            files.problems.append(Problem(files.name(path), None, message, skipped=True))
    return skills


def skills_next_to(files: Files) -> dict[Path, Skill]:
    """If the folder itself is `agents/`, those in the `skills/` beside it."""
    home = files.root.parent / "skills"
    if files.root.name.lower() != "agents" or not home.is_dir():
        return {}
    others = files_in(home)
    skills = read_skills(others)
    files.problems.extend(replace(p, file=f"../skills/{p.file}") for p in others.problems)
    for key, names in others.passed_over.keys.items():
        for name in names:
            files.passed_over.add_keys(f"../skills/{name}", [key])
    return skills


def skills_beside(agent_file: Path, skills: dict[Path, Skill]) -> list[Skill]:
    """Those in `skills/` next to the file, or next to the `agents/` folder that holds it."""
    here = agent_file.parent
    homes = [here, *(p.parent for p in agent_file.parents if p.name.lower() == "agents")]
    found: dict[str, Skill] = {}
    for home in homes:
        prefix, size = home.parts, len(home.parts)
        for folder, skill in skills.items():
            parts = folder.parts
            if parts[:size] == prefix and parts[size : size + 1] in (("skills",), ("Skills",)):
                found.setdefault(skill.name, skill)
    return list(found.values())


def _read(path: Path, files: Files) -> Skill:
    document = read_document(path, _READ_KEYS) if path.is_file() else None
    if document is None:
        raise Fault("A skill needs front matter with its name and description.", 1)
    name, description = (document.fields.get(key) for key in ("name", "description"))
    said = description and description.prose()
    if not said:
        raise Fault("A skill needs a description.", description.line if description else 1)
    fields, file = document.fields, files.name(path)
    if is_on(fields.get("disablemodelinvocation")):
        raise SwitchedOff("No model may use this skill.", fields["disablemodelinvocation"].line)
    for key in _UNENFORCED_KEYS:
        if key in fields:
            message = f"{fields[key].name} is not enforced in a skill. Restrict its agent."
            files.problems.append(Problem(file, fields[key].line, message))
    unused = [key for key in fields if key not in (*_READ_KEYS, *_UNENFORCED_KEYS)]
    files.passed_over.add_keys(file, [fields[key].name for key in unused])
    return Skill((name and name.word()) or path.parent.name, said, document.body, path.parent)
