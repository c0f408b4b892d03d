"""The files that an app is deployed with: its own, this library, and its requirements."""

import os
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from .._errors import Refusal
from ._imports import missing_imports
from ._private import (
    LIBRARY_SUFFIXES,
    SKIPPED,
    holds_a_key,
    is_never_sent,
    looks_private,
    may_hold_a_password,
)
from ._requirement_files import REQUIREMENTS
from ._requirements import read_requirements

MAX_FILES = 10_000
MAX_BYTES = 10**9
MAX_NAMED = 20

LIBRARY = Path(__file__).parents[1]
# For a deploy from Git, these are written into the app's own folder.
REQUIREMENTS_IN_PLACE = "requirements-connect.txt"
_COPY_MARK = ".copied-by-subagents-deploy"

_OF_DEPLOYS = {"manifest.json", "rsconnect-python", REQUIREMENTS, REQUIREMENTS_IN_PLACE}
_ALIAS = '"""Another name for `subagents.storage`."""\n\nfrom subagents.storage import *\n'


class Bundle:
    """It raises `Refusal` if it cannot be made, and has `warnings` on what it leaves out."""

    def __init__(self, folder: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
        if not (folder / "app.py").is_file():
            raise Refusal(f"{folder} has no app.py. `subagents new` writes one.")
        self.folder = folder
        self.warnings: list[str] = []
        self.requirements = read_requirements(folder)
        self._exclude = exclude
        self._left_out: dict[str, str] = {}  # with why
        self._tests: list[str] = []
        try:
            asked = [file for path in include for file in self._included(path)]
            self._own = self._chosen(asked)
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename}: {error.strerror}.") from None
        self._check_size()
        self._check_required_paths()
        self._library = _library_files()
        self._note_what_is_left_out()

    @property
    def names(self) -> list[str]:
        return [*self._own, *self._library, *self._made()]

    def has_under(self, path: str) -> bool:
        return any(
            file.is_relative_to((self.folder / path).resolve()) for file in self._own.values()
        )

    def missing_imports(self) -> list[str]:
        return list(missing_imports(self._own, [*self._left_out, *self._tests], self.requirements))

    def write(self, target: Path) -> None:
        _copy(self._own | self._library, target)
        for name, text in self._made().items():
            (target / name).write_text(text, "utf-8")

    def write_to_keep(self, target: Path) -> None:
        """It may be inside the app's folder, where no later bundle must take it in."""
        self.write(target)
        (target / _COPY_MARK).touch()

    def write_in_place(self) -> tuple[list[str], str]:
        """What the app's own folder lacks. Returns the bundle's names, and its requirements'."""
        copy = self.folder / LIBRARY.name
        if copy != LIBRARY:
            shutil.rmtree(copy, ignore_errors=True)  # Only an earlier copy can be there.
            _copy(self._library, self.folder)
            (copy / _COPY_MARK).touch()
        made = self._made()
        made[REQUIREMENTS_IN_PLACE] = made.pop(REQUIREMENTS)
        for name, text in made.items():
            (self.folder / name).write_text(text, "utf-8")
        return [*self._own, *self._library, *made], REQUIREMENTS_IN_PLACE

    def _made(self) -> dict[str, str]:
        made = {REQUIREMENTS: self.requirements.for_the_host()}
        has_its_own = any(name == "storage.py" or name.startswith("storage/") for name in self._own)
        return made if has_its_own else made | {"storage.py": _ALIAS}

    def _chosen(self, asked: list[Path]) -> dict[str, Path]:
        chosen = {self._name_of(file): file for file in asked}
        for file in self._files_in(self.folder):
            name = self._name_of(file)
            if name not in chosen and self._may_go(file):
                chosen[name] = file
        if (self.folder / ".python-version").is_file():  # rsconnect reads it.
            chosen[".python-version"] = self.folder / ".python-version"
        return chosen

    def _may_go(self, file: Path) -> bool:
        name = self._name_of(file)
        if file.suffix == ".py" and holds_a_key(file):
            advice = f"Move it to .env, or if it is none, add --include {name}."
            raise Refusal(f"{name} seems to hold a key or a password. {advice}")
        if looks_private(file, self.folder):
            self._left_out[name] = "it looks like a secret, a database or a saved chat"
        elif holds_a_key(file):
            self._left_out[name] = "it seems to hold a key or a password"
        elif may_hold_a_password(file):
            self.warnings.append(f"{name} is in the bundle, and may hold a password.")
        return name not in self._left_out

    def _included(self, given: str) -> Iterator[Path]:
        path = Path(self.folder, given)
        if not (path.exists() and ".." not in path.parts and path.is_relative_to(self.folder)):
            raise Refusal(f"There is no {given} in {self.folder}.")
        if path.is_dir():
            yield from filter(self._may_go, self._files_in(path))
        elif is_never_sent(path) or is_never_sent(path.resolve()):
            advice = "Give secrets with -E NAME, and move chats with `subagents copy`."
            raise Refusal(f"{given} holds secrets or chats, so it is never bundled. {advice}")
        else:
            yield path

    def _files_in(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            name = self._name_of(path)
            if self._is_passed_over(path, name):
                continue
            if path.is_symlink():  # It could lead to anything.
                self._left_out[name] = "it is a link"
            elif path.name.startswith(".") or path.name == "__pycache__":
                self._note_hidden_agents(path)
            elif folder == self.folder and SKIPPED.fullmatch(path.name):  # Below, it may be data.
                self._tests.append(name)
            elif path.is_dir():
                yield from self._files_in(path)
            elif path.is_file():
                yield path

    def _is_passed_over(self, path: Path, name: str) -> bool:
        if name in (LIBRARY.name, f"{LIBRARY.name}.py"):
            if not (path == LIBRARY or (path / _COPY_MARK).exists()):
                raise Refusal(f"{name} in the app's folder would hide the library. Rename it.")
            return True
        is_excluded = any(fnmatch(name, pattern.rstrip("/")) for pattern in self._exclude)
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        return is_excluded or is_environment or name in _OF_DEPLOYS or (path / _COPY_MARK).exists()

    def _note_hidden_agents(self, path: Path) -> None:
        """Coding tools keep theirs in such folders as .claude/agents."""
        for kind in ("agents", "skills"):
            if path.name.startswith(".") and (path / kind).is_dir():
                self._left_out[self._name_of(path / kind)] = "it is hidden"

    def _note_what_is_left_out(self) -> None:
        left_out = [name for name in self._left_out if not self.has_under(name)]
        for name in left_out[:MAX_NAMED]:
            self.warnings.append(f"{name} is left out, since {self._left_out[name]}.")
        if left_out[MAX_NAMED:]:
            self.warnings.append(f"So are {len(left_out) - MAX_NAMED:,} more.")

    def _check_size(self) -> None:
        size = sum(file.stat().st_size for file in self._own.values())
        if len(self._own) > MAX_FILES or size > MAX_BYTES:
            raise Refusal(f"A bundle may have {MAX_FILES:,} files and 1 GB. Use --exclude.")

    def _check_required_paths(self) -> None:
        for path in self.requirements.paths:
            if not os.path.exists(self.folder / path):
                raise Refusal(f"The requirements name {path}, which is not in {self.folder}.")
            if not self.has_under(path):
                advice = f"Add --include {path}, or remove the line if that folder is empty."
                raise Refusal(f"The requirements name {path}, which is left out. {advice}")

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def _library_files() -> dict[str, Path]:
    found = {path.relative_to(LIBRARY.parent): path for path in LIBRARY.rglob("*")}
    return {
        name.as_posix(): path
        for name, path in found.items()
        if path.suffix in LIBRARY_SUFFIXES and not any(part[0] == "." for part in name.parts)
    }


def _copy(files: dict[str, Path], target: Path) -> None:
    for name, file in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target / name)
