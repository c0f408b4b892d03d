"""An app's requirements. The library is bundled, so its own needs take its place in them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, metadata, requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .._errors import Refusal
from .._version import __version__
from ..records import mask_certain
from ._requirement_files import PROJECT, Line, declared_in, parse

_NAMES_THE_LIBRARY = re.compile(
    r"(?<![\w.-])shiny[-_.]subagents(?![-_.]?(?!git\b)[a-z])", re.IGNORECASE
)
_OUTSIDE = re.compile(r"/|\.\.|~|file:|[A-Za-z]:/")


@dataclass(frozen=True)
class Requirements:
    lines: list[str]  # the app's own, but for the library
    extras: frozenset[str]  # the library's
    paths: list[str]  # in the app's folder, which the lines name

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
        return list(filter(None, map(parse, self.lines)))


def read_requirements(folder: Path) -> Requirements:
    lines, paths, extras = list[str](), list[str](), set[str]()
    for line in declared_in(folder):
        if re.search(r"(^|\s)--(hash|require-hashes)", line.text):
            advice = "Leave those out."
            raise Refusal(f"The library's needs cannot join requirements with hashes. {advice}")
        need = parse(line.text)
        if not _NAMES_THE_LIBRARY.search(line.project):
            _check_can_be_sent(line, folder)
            lines.append(line.text)
            paths += line.paths
        elif need and not need.specifier.contains(__version__, prereleases=True):
            raise Refusal(f"The app asks for {need}, but {__version__} is installed to be bundled.")
        else:
            named = re.search(r"\[([\w, -]*)\]", line.text)
            extras.update(re.findall(r"[\w-]+", named[1].lower()) if named else ())
    known = metadata(PROJECT).get_all("Provides-Extra", [])
    for extra in extras.difference(known):
        raise Refusal(f"{PROJECT} has no extra {extra!r}. It has: {', '.join(known)}.")
    return Requirements(lines, frozenset(extras), paths)


def _check_can_be_sent(line: Line, folder: Path) -> None:
    masked = mask_certain(line.text)
    if masked != line.text:
        advice = "Write ${NAME} in its place, and set that variable."
        raise Refusal(f"A requirement holds a key or a password: {masked} {advice}")
    for path in filter(_OUTSIDE.match, line.paths):
        raise Refusal(f"The host will not have {path}. Put it in {folder}, as ./name.")


def _needs_of(name: str, extras: Iterable[str]) -> list[Requirement]:
    def applies(need: Requirement) -> bool:
        marker = need.marker
        return marker is None or any(marker.evaluate({"extra": each}) for each in ("", *extras))

    return list(filter(applies, map(Requirement, requires(name) or ())))
