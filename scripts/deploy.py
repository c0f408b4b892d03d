"""Runs rsconnect on an allow-list of files. Left alone, it would bundle everything, .env too."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("subagents", "storage")
CODE = (".py", ".js", ".css", ".md")

_SKIPPED = re.compile(r"\..*|__pycache__|node_modules|tests?|test_.*\.py|conftest\.py")
_PRIVATE = re.compile(
    r"\.env.*|id_(rsa|ecdsa|ed25519).*|.*\.(env|pem|key|p12|pfx|token|pickle)"
    r"|.*\.(db|sqlite3?|duckdb)(-\w+)?"
    r"|(.*[-_.])?(token|secret|credential|password)s?([-_.].*)?(?<!\.py)(?<!\.md)",
    re.IGNORECASE,
)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--manifest", is_flag=True, help="Only write manifest.json, for a deploy from Git.")
@click.option("--list", "only_list", is_flag=True, help="Only list the files of the bundle.")
@click.option(
    "--include",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file or folder of yours that the app needs. It can be repeated.",
)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def main(manifest: bool, only_list: bool, include: Sequence[Path], options: Sequence[str]) -> None:
    """Deploy app.py and the library to Posit Connect, and no other file unless it is included.

    OPTIONS go to `rsconnect deploy shiny`, such as `--name my-server -E SUBAGENTS_STORE`.
    """
    files = {ROOT / "app.py", ROOT / "requirements.txt"}
    files.update(f for name in PACKAGES for f in _files_in(ROOT / name) if f.suffix in CODE)
    files.update(file for path in include for file in _included(path.resolve()))
    names = sorted(file.relative_to(ROOT).as_posix() for file in files)
    if only_list:
        return click.echo("\n".join(names))
    action = ["write-manifest", "shiny", "--overwrite"] if manifest else ["deploy", "shiny"]
    rsconnect = Path(sys.executable).with_name("rsconnect")
    allow_list = ["--entrypoint", "app:app", "--exclude", "**", ".", *names]
    sys.exit(subprocess.call([rsconnect, *action, *allow_list, *options], cwd=ROOT))


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in path.iterdir():
        # A link could lead to anything.
        if not (_SKIPPED.fullmatch(child.name) or child.is_symlink()):
            yield from _files_in(child)


def _included(path: Path) -> Iterator[Path]:
    if not path.is_relative_to(ROOT):
        raise click.ClickException(f"{path} is outside the project, so it cannot be bundled.")
    for file in _files_in(path):
        with file.open("rb") as opened:
            is_database = opened.read(15) == b"SQLite format 3"
        if is_database or _PRIVATE.fullmatch(file.name):
            raise click.ClickException(
                f"{file.relative_to(ROOT)} looks like a secret or a database, so nothing was "
                "deployed. Move it out. Give secrets with -E NAME."
            )
        yield file


if __name__ == "__main__":
    main(prog_name="scripts/deploy")
