"""The commands that start an app of one's own, and deploy it."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from ..deploy import (
    Bundle,
    rsconnect,
    rsconnect_memory,
    scaffold,
    try_bundle,
    variables_in,
)
from ._env import load_env, misspellings
from ._settings import StartupError
from ._terminal import echo

AGENTS_DIR = "SUBAGENTS_AGENTS_DIR"
STORE = "SUBAGENTS_STORE"

_TAKE_A_PATH = {"-c", "--cacert", "-p", "--python", "-n", "--name", "-t", "--title", "-A"}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def new(folder: Path) -> None:
    """Write a small app of your own into FOLDER. It overwrites nothing."""
    written = scaffold(folder)
    where = shlex.quote(str(folder))
    echo(f"Wrote {', '.join(written)} in {folder}.\n")
    echo(f"Run it:     subagents run --app {shlex.quote(str(folder / 'app.py'))}")
    echo(f"Deploy it:  subagents deploy {where} --server URL --api-key KEY")
    echo("To use a language model, copy .env.example to .env, and name one there.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--list", "only_list", is_flag=True, help="Only list the files of the bundle.")
@click.option("--manifest", is_flag=True, help="Only write manifest.json, for a deploy from Git.")
@click.option("--output", type=click.Path(path_type=Path), help="Only write the bundle there.")
@click.option("--include", multiple=True, metavar="PATH", help="Also what would be left out.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these out too.")
@click.option("--check/--no-check", default=True, help="First try it in a clean environment.")
@click.argument("options", nargs=-1, type=click.UNPROCESSED, metavar="[RSCONNECT_OPTIONS]...")
def deploy(
    folder: Path,
    only_list: bool,
    manifest: bool,
    output: Path | None,
    include: Sequence[str],
    exclude: Sequence[str],
    check: bool,
    options: Sequence[str],
) -> None:
    """Deploy the app in FOLDER to Posit Connect, with this library and without its secrets.

    PATH and GLOB are relative to FOLDER. RSCONNECT_OPTIONS go to `rsconnect deploy shiny`, such as
    `--name my-server -E SUBAGENTS_STORE`.
    """
    folder = folder.resolve()
    in_env_file = load_env(folder)
    variables = variables_in(options)
    _check_options(options, variables, is_sent=not (manifest or output))
    bundle = Bundle(folder, include, exclude)
    _check_agents(variables.get(AGENTS_DIR), bundle)
    for warning in (*misspellings(), *bundle.warnings):
        click.echo(f"Warning: {warning}", err=True)
    if only_list:
        echo("\n".join(sorted(bundle.names)))
    _check_imports(bundle, is_fatal=check)
    if only_list:
        return
    if output and output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise StartupError(f"{output} is there already. Name a new or empty folder.")
    if not (manifest or output):
        _warn_of_unsent(in_env_file, variables)
    if check:
        echo("Installing the bundle in a clean environment, and sending it one message ...")
        try_bundle(bundle, {name: value or "" for name, value in variables.items()})
        echo("It answered.")
    if output:
        bundle.write_to_keep(output)
        echo(f"Wrote the bundle in {output}.")
    elif manifest:
        _write_manifest(bundle, options)
    else:
        _send(bundle, options)


def _send(bundle: Bundle, options: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, bundle.folder.name)  # rsconnect names the content after it.
        bundle.write(staged)
        with rsconnect_memory(bundle.folder, staged):
            rsconnect("deploy", "shiny", "--entrypoint", "app:app", str(staged), *options)


def _write_manifest(bundle: Bundle, options: Sequence[str]) -> None:
    names, requirements = bundle.write_in_place()
    allow_list = ["--requirements-file", requirements, "--exclude", "**", ".", *names]
    action = ["write-manifest", "shiny", "--overwrite", "--entrypoint", "app:app"]
    rsconnect(*action, *allow_list, *options, cwd=bundle.folder)
    echo(f"Commit manifest.json, {requirements} and the copy of the library beside them.")


def _check_options(
    options: Sequence[str], variables: dict[str, str | None], *, is_sent: bool
) -> None:
    for before, option in zip(["", *options], options, strict=False):
        # rsconnect would take it as one more file to bundle.
        if option and os.path.exists(option) and before not in _TAKE_A_PATH:
            raise StartupError(f"To bundle {option}, give it with --include.")
    if variables and not is_sent:
        raise StartupError("A bundle holds no variables. Set them on the host, not with -E.")
    for name in (name for name, value in variables.items() if value is None):
        raise StartupError(f"-E {name} has no value. Set it here or in .env.")


def _check_imports(bundle: Bundle, *, is_fatal: bool) -> None:
    lacking = " ".join(bundle.missing_imports())
    if lacking and is_fatal:
        raise StartupError(f"{lacking} If the app does without, give --no-check.")
    if lacking:
        click.echo(f"Warning: {lacking}", err=True)


def _check_agents(agents_dir: str | None, bundle: Bundle) -> None:
    if agents_dir and not Path(agents_dir).is_absolute() and not bundle.has_under(agents_dir):
        raise StartupError(f"The app would not find its agents. Add --include {agents_dir}.")


def _warn_of_unsent(in_env_file: list[str], variables: dict[str, str | None]) -> None:
    unsent = [name for name in in_env_file if name not in variables and os.environ.get(name)]
    if unsent:
        advice = f"Unless Connect has them already, add: {' '.join(f'-E {n}' for n in unsent)}"
        click.echo(f"Warning: The variables in .env are not sent. {advice}", err=True)
    if not (variables.get(STORE) or "").startswith("postgres"):
        advice = f"unless Connect has a PostgreSQL database in {STORE} already"
        click.echo(f"Warning: The next deploy may erase the chats, {advice}.", err=True)
