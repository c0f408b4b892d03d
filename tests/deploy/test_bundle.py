"""scripts/deploy, and the requirements that it sends."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..support.apps import ROOT
from ..support.installs import run

DEPLOYED_EXTRAS = ("data", "postgres", "anthropic", "google")


def test_the_requirements_pin_all_that_pyproject_needs_for_a_deployment():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (line for name in DEPLOYED_EXTRAS for line in project["optional-dependencies"][name])
    wanted = [*map(Requirement, [*project["dependencies"], *extras])]
    for need in wanted:
        assert pins[canonicalize_name(need.name)] in need.specifier, need
        for below in map(Requirement, requires(need.name) or ()):
            marker = below.marker
            applies = not marker or any(marker.evaluate({"extra": e}) for e in ("", *need.extras))
            if applies and below not in wanted:
                wanted.append(below)


def test_the_manifest_lists_the_app_and_what_is_included_and_nothing_else(project):
    for name in ("agents/a b.md", "agents/.env", "agents/tests/test_a.py", "tokens.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("# text")
    (project / "agents" / "link.md").symlink_to(project / ".env")
    include = ["--include", "agents", "--include", "tokens.py"]
    run(sys.executable, "scripts/deploy.py", "--manifest", *include, cwd=project)
    manifest = json.loads((project / "manifest.json").read_text())
    assert manifest["metadata"] == {"appmode": "python-shiny", "entrypoint": "app:app"}
    outside = {
        name for name in manifest["files"] if not name.startswith(("subagents/", "storage/"))
    }
    assert outside == {"app.py", "requirements.txt", "agents/a b.md", "tokens.py"}
    assert not any(b"private-marker" in (project / name).read_bytes() for name in manifest["files"])

    # A new kind of file in a package has to join the allow-list.
    packaged = (f for name in ("subagents", "storage") for f in (ROOT / name).rglob("[!.]*.*"))
    left = {f.suffix for f in packaged if f.relative_to(ROOT).as_posix() not in manifest["files"]}
    assert left - {".pyc"} == {".typed"}


PRIVATE = [".env", "token.json", "storage", "innocent.csv", "..", "tests", "mine"]


@pytest.mark.parametrize("options", [*(["--include", path] for path in PRIVATE), ["-v", ".env"]])
def test_including_a_secret_or_a_database_is_refused(project, options):
    (project / "innocent.csv").write_bytes(b"SQLite format 3\0")
    (project / "mine" / "secrets").mkdir(parents=True)
    (project / "mine" / "secrets" / "a.txt").touch()
    command = [sys.executable, "scripts/deploy.py", "--manifest", *options]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert not (project / "manifest.json").exists()


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ("--list -E SUBAGENTS_AGENTS_DIR=agents", 1, "Add --include agents."),
        ("--list --environment=SUBAGENTS_AGENTS_DIR=agents", 1, "Add --include agents."),
        ("--list -ESUBAGENTS_AGENTS_DIR=/srv/agents", 0, "has to exist on the server"),
        ("--list --include agents", 0, "skills/haiku/SKILL.md is not in the bundle."),
        ("--list --include agents --include skills", 0, "agents/tests/qa.md is not in the bundle."),
        ("--manifest -E SUBAGENTS_STORE", 1, "Set them in Connect"),
    ],
)
def test_agents_that_would_be_left_behind_are_named(project, options, status, said):
    for name in ("agents/a.md", "agents/tests/qa.md", "skills/haiku/SKILL.md"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    command = [sys.executable, "scripts/deploy.py", *options.split()]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == status
    assert said in done.stderr
    assert "a.md" not in done.stderr.replace("qa.md", "")
