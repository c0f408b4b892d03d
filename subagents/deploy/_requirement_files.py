"""Reads requirements.txt, in the forms that pip takes, or else pyproject.toml."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from getopt import GetoptError, getopt
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from .._decoding import Unreadable, read_text_file
from .._errors import Refusal
from ..records import mask_secrets

REQUIREMENTS = "requirements.txt"
PROJECT = "shiny-subagents"
MAX_DEPTH = 10  # of files that include others

# pip's own reader is private. These are the options that it takes in a file.
_SHORT_OPTIONS = "r:c:e:f:i:C:"
_LONG_OPTIONS = [
    *("requirement=", "constraint=", "editable=", "find-links=", "index-url=", "pypi-url="),
    *("extra-index-url=", "no-index", "no-binary=", "only-binary=", "prefer-binary", "pre"),
    *("all-releases=", "only-final=", "require-hashes", "trusted-host=", "use-feature="),
    *("hash=", "config-settings=", "global-option="),
]
_URL = re.compile(r"(?!file:)[\w+]+://")
_PATH_OR_URL = re.compile(r"^\.|^file:|/|\.(whl|zip|tar\.\w+|tgz)(\[.*\])?$")


@dataclass(frozen=True)
class Line:
    text: str
    project: str = ""  # Its name, or that of its file or repository. Empty for an option.
    places: tuple[str, ...] = ()  # paths and URLs

    @property
    def paths(self) -> list[str]:
        """With no extras. One that has a variable in it is known only on the host."""
        local = (place for place in self.places if not (_URL.match(place) or "${" in place))
        return [re.sub(r"\[.*\]$|#.*", "", place) for place in local]


def declared_in(folder: Path) -> list[Line]:
    if (folder / REQUIREMENTS).exists():
        return list(_lines_of(folder, REQUIREMENTS, MAX_DEPTH))
    if (folder / "pyproject.toml").exists():
        return [_line(text, "pyproject.toml") for text in _dependencies(folder / "pyproject.toml")]
    raise Refusal(f"{folder} has no {REQUIREMENTS}. Write one, with the line {PROJECT}.")


def parse(text: str) -> Requirement | None:
    """None for an option, a path or a bare URL."""
    with suppress(InvalidRequirement):
        return Requirement(text)
    return None


def _dependencies(path: Path) -> list[str]:
    try:
        settings = tomllib.loads(_text_of(path))
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path.name} cannot be read: {error}.") from None
    match settings:
        case {"project": {"dependencies": list(dependencies)}}:
            return list(map(str, dependencies))
    advice = f"Add one, or write a {REQUIREMENTS}."
    raise Refusal(f"{path.name} has no list of dependencies under [project]. {advice}")


def _lines_of(folder: Path, file: str, depth: int) -> Iterator[Line]:
    """Those of the files that it includes take the place of each `-r`."""
    if depth == 0:
        raise Refusal(f"{file} is included in a circle, or over {MAX_DEPTH} files deep.")
    uncommented = re.sub(r"(?m)(^|[^\S\n]+)#.*", "", _text_of(folder / file))
    joined = re.sub(r"\\[ \t]*(\n|\Z)", "", uncommented)
    for written in filter(str.strip, joined.splitlines()):
        text = re.sub(r"\S+", _with_slashes, written.strip())
        match _options_in(text, file):
            case [("-r" | "--requirement", url)] if _URL.match(url):
                raise Refusal(f"{file} includes a URL with -r. Save that file in {folder}.")
            case [("-r" | "--requirement", name)]:
                yield from _lines_of(folder, _beside(file, name), depth - 1)
            case [("-c" | "--constraint", name)] if not _URL.match(name):
                path = _beside(file, name)
                yield Line(f"-c {shlex.quote(path)}", places=(path,))
            case _:
                yield _line(text, file)


def _with_slashes(word: re.Match[str]) -> str:
    """The host does not take a Windows path. In a URL, a backslash is part of a login."""
    return word[0] if _URL.search(word[0]) else word[0].replace("\\", "/")


def _beside(file: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name))


def _line(text: str, file: str) -> Line:
    wanted, _ = _split(text)
    if wanted:
        return _package(text, wanted, file)
    project, places = "", []
    for option, value in _options_in(text, file):
        if option in ("-e", "--editable"):
            place = value.rpartition(" @ ")[2]
            project = _project_at(place)
            places.append(place)
        elif option in ("-f", "--find-links", "-c", "--constraint", "-r", "--requirement"):
            places.append(value)
    return Line(text, project, tuple(places))


def _package(text: str, wanted: str, file: str) -> Line:
    need, place = parse(wanted), wanted.partition(";")[0].strip()
    if need and need.url:
        return Line(text, need.name, (need.url,))
    if _PATH_OR_URL.search(place) or "${" in place:
        return Line(text, _project_at(place), (place,))
    if need:
        return Line(text, need.name)
    raise _not_understood(text, file, "Write one package on a line, as in pandas>=2.2.")


def _project_at(place: str) -> str:
    egg = re.search(r"[#&]egg=(.+)", place)
    if egg:
        return egg[1]
    path = re.sub(r"^[\w+]+://[^/]*", "", place)
    repository = re.split(r"[@#\[]|(?:/-)?/(?:archive|zipball|tarball)/", path)[0]
    return posixpath.basename(repository.rstrip("/"))


def _split(text: str) -> tuple[str, str]:
    """The package, and the options after it. Either may be empty."""
    wanted = re.split(r"(?:^|\s)-", text)[0]
    return wanted.strip(), text[len(wanted) :]


def _options_in(text: str, file: str) -> list[tuple[str, str]]:
    try:
        options, rest = getopt(shlex.split(_split(text)[1]), _SHORT_OPTIONS, _LONG_OPTIONS)
    except (GetoptError, ValueError):  # Their messages quote the line, password and all.
        advice = "Check the option's name, the space after it, its value and its quotes."
        raise _not_understood(text, file, advice) from None
    if rest:
        raise _not_understood(text, file, "An option takes one value, in quotes if it has spaces.")
    return options


def _not_understood(text: str, file: str, advice: str) -> Refusal:
    # repr shows a character that cannot be seen.
    return Refusal(f"pip cannot read {mask_secrets(text)!r} in {file}. {advice}")


def _text_of(path: Path) -> str:
    try:
        return read_text_file(path, max_mb=1)
    except Unreadable as error:
        raise Refusal(f"{path} {error}") from None
