"""An app's requirements. The library is bundled, so its own needs take its place in them."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, metadata, requires, version
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .._decoding import Unreadable, read_text_file
from .._errors import Refusal
from .._version import __version__
from ..records import mask_certain

REQUIREMENTS = "requirements.txt"
PROJECT = "shiny-subagents"
MAX_DEPTH = 10  # of files that include others

_NAMES_THE_LIBRARY = re.compile(
    r"(?<![\w.-])shiny[-_.]subagents(?![-_.]?(?!git\b)[a-z])", re.IGNORECASE
)
_INCLUDES = re.compile(r"(?:-r|--requirement)[ =]*(.+)")


@dataclass(frozen=True)
class Requirements:
    lines: list[str]  # the app's own, but for the library
    extras: frozenset[str]  # the library's

    def for_the_host(self) -> str:
        """What the app does not name itself is pinned to the version that is installed here."""
        named = {canonicalize_name(each.name) for each in self._parsed()}
        ours = []
        for need in _needs_of(PROJECT, self.extras):
            need.marker = None
            with suppress(PackageNotFoundError):
                if canonicalize_name(need.name) not in named:
                    need.specifier = Requirement(f"any=={version(need.name)}").specifier
            ours.append(str(need))
        return "\n".join([*self.lines, f"# For {PROJECT} {__version__}:", *sorted(set(ours)), ""])

    def installed(self) -> tuple[set[str], bool]:
        """All that they bring in, and whether that is certain: each is installed here."""
        waiting = [*self._parsed(), Requirement(f"{PROJECT}[{','.join(self.extras)}]")]
        packages = [line for line in self.lines if not line.startswith("--")]
        is_certain = len(waiting) - 1 == len(packages)
        seen: set[tuple[str, frozenset[str]]] = set()
        while waiting:
            need = waiting.pop()
            key = canonicalize_name(need.name), frozenset(need.extras)
            if key not in seen:
                seen.add(key)
                try:
                    waiting += _needs_of(need.name, need.extras)
                except PackageNotFoundError:
                    is_certain = False
        return {name for name, _ in seen}, is_certain

    def _parsed(self) -> list[Requirement]:
        return list(filter(None, map(_parse, self.lines)))


def read_requirements(folder: Path) -> Requirements:
    lines, extras = [], set[str]()
    for line in _declared_in(folder):
        need = _parse(line)
        if not _NAMES_THE_LIBRARY.search(need.name if need else line):
            _check_can_be_sent(line, folder)
            lines.append(line)
        elif need and not need.specifier.contains(__version__, prereleases=True):
            raise Refusal(f"The app asks for {need}, but {__version__} is installed to be bundled.")
        else:
            named = re.search(r"\[([\w, -]*)\]", line)
            extras.update(re.findall(r"[\w-]+", named[1]) if named else ())
    known = metadata(PROJECT).get_all("Provides-Extra", [])
    for extra in extras.difference(known):
        raise Refusal(f"{PROJECT} has no extra {extra!r}. It has: {', '.join(known)}.")
    if any("--hash" in line for line in lines):
        raise Refusal("The library's needs cannot join requirements with hashes. Leave those out.")
    return Requirements(lines, frozenset(extras))


def _check_can_be_sent(line: str, folder: Path) -> None:
    if mask_certain(line) != line:
        advice = "Write ${NAME} in its place, and set that variable."
        raise Refusal(f"A requirement holds a key or a password: {mask_certain(line)} {advice}")
    path = re.sub(r"^(-e|--editable)[ =]*|^\S+ *@ *", "", line)
    if path.startswith(("/", "..", "~", "file:")):
        raise Refusal(f"The host will not have {path}. Put it in {folder}, as ./name.")


def _declared_in(folder: Path) -> list[str]:
    if (folder / REQUIREMENTS).exists():
        return list(_lines_of(folder / REQUIREMENTS, MAX_DEPTH))
    if not (folder / "pyproject.toml").exists():
        raise Refusal(f"{folder} has no {REQUIREMENTS}. Write one, with the line {PROJECT}.")
    try:
        project = tomllib.loads(_text_of(folder / "pyproject.toml")).get("project", {})
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"pyproject.toml cannot be read: {error}.") from None
    return list(project.get("dependencies", ()))


def _lines_of(path: Path, depth: int) -> Iterator[str]:
    if depth == 0:
        raise Refusal(f"{path.name} is included in a circle, or over {MAX_DEPTH} files deep.")
    for written in _text_of(path).replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", written).strip()
        included = _INCLUDES.fullmatch(line)
        if included:
            yield from _lines_of(path.parent / included[1], depth - 1)
        elif line:
            yield line


def _text_of(path: Path) -> str:
    try:
        return read_text_file(path, max_mb=1)
    except Unreadable as error:
        raise Refusal(f"{path} {error}") from None


def _parse(line: str) -> Requirement | None:
    """None for an option, a path or a bare URL."""
    with suppress(InvalidRequirement):
        return Requirement(line)
    return None


def _needs_of(name: str, extras: Iterable[str]) -> list[Requirement]:
    def applies(need: Requirement) -> bool:
        marker = need.marker
        return marker is None or any(marker.evaluate({"extra": each}) for each in ("", *extras))

    return list(filter(applies, map(Requirement, requires(name) or ())))
