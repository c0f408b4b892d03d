"""Runs rsconnect on an allow-list of files. Left alone, it would bundle everything, .env too."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import click

from subagents.deploy import LIBRARY_SUFFIXES, SKIPPED, looks_private, variables_in

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("subagents", "storage")
AGENTS_DIR = "SUBAGENTS_AGENTS_DIR"

_TAKE_A_VALUE = {"-c", "--cacert", "-p", "--python", "-n", "--name", "-t", "--title", "-A"}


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
    files.update(
        f for name in PACKAGES for f in _files_in(ROOT / name) if f.suffix in LIBRARY_SUFFIXES
    )
    files.update(file for path in include for file in _included(path.resolve()))
    for before, option in pairwise(["", *options]):
        # rsconnect would take it as one more file to bundle.
        if (ROOT / option).exists() and option and before not in _TAKE_A_VALUE:
            raise click.ClickException(f"To bundle {option}, give it with --include.")
    variables = variables_in(options)
    if manifest and variables:
        raise click.ClickException(
            "A manifest holds no variables. Set them in Connect, not with -E."
        )
    if folder := variables.get(AGENTS_DIR):
        _check_agents(folder, files)
    for path in include:
        _warn_of_omissions(path.resolve(), files)
    names = sorted(file.relative_to(ROOT).as_posix() for file in files)
    if only_list:
        return click.echo("\n".join(names))
    action = ["write-manifest", "shiny", "--overwrite"] if manifest else ["deploy", "shiny"]
    rsconnect = Path(sys.executable).with_name("rsconnect")
    allow_list = ["--entrypoint", "app:app", "--exclude", "**", ".", *names]
    sys.exit(subprocess.call([rsconnect, *action, *allow_list, *options], cwd=ROOT))


def _check_agents(folder: str, files: set[Path]) -> None:
    if Path(folder).is_absolute():
        _warn(f"{AGENTS_DIR} is {folder}, which then has to exist on the server.")
    elif not any(file.is_relative_to((ROOT / folder).resolve()) for file in files):
        raise click.ClickException(f"The app would not find its agents. Add --include {folder}.")


def _warn_of_omissions(included: Path, files: set[Path]) -> None:
    """Of the agents and skills that load here, and would not there."""
    skills = [included.with_name("skills")] if included.name.lower() == "agents" else []
    for folder in (included, *skills):
        for file in sorted(set(folder.rglob("*.md")) - files):
            if not any(part.startswith(".") for part in file.relative_to(ROOT).parts):
                _warn(f"{file.relative_to(ROOT)} is not in the bundle.")


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in path.iterdir():
        # A link could lead to anything.
        if not (SKIPPED.fullmatch(child.name) or child.is_symlink()):
            yield from _files_in(child)


def _included(path: Path) -> Iterator[Path]:
    if not path.is_relative_to(ROOT):
        raise click.ClickException(f"{path} is outside the project, so it cannot be bundled.")
    if any(map(SKIPPED.fullmatch, path.relative_to(ROOT).parts)):
        raise click.ClickException(
            f"{path.relative_to(ROOT)} is hidden or a test, so is not bundled."
        )
    for file in _files_in(path):
        if looks_private(file, ROOT):
            raise click.ClickException(
                f"{file.relative_to(ROOT)} looks like a secret or a database, so nothing was "
                "deployed. Move it out. Give secrets with -E NAME."
            )
        yield file


if __name__ == "__main__":
    main(prog_name="scripts/deploy")
