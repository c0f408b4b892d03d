"""The docs' site, built from a copy of the project as scripts/docs builds it."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from ..support.apps import BIN, ROOT
from ..support.installs import copy_project


def build(project):
    """With the last line of scripts/docs. The lines before it would make another venv."""
    _, program, *arguments = (ROOT / "scripts" / "docs").read_text().splitlines()[-1].split()
    return subprocess.run([BIN / program, *arguments], cwd=project, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("site") / "project")
    built = build(project)
    assert built.returncode == 0, built.stdout + built.stderr
    return project / "site"


def without_package(name):
    return re.sub(r"^(subagents|storage)(\.[a-z]+)?\.(?=[A-Z]\w*\.)", "", name)


def test_the_reference_has_every_public_name_and_no_other(site):
    lines = (ROOT / "tests" / "public.txt").read_text().splitlines()
    # Commands, settings and constructors have no dot before their arguments.
    public = {found[0] for line in lines if (found := re.match(r"\w+(\.\w+)+", line))}
    headings = re.findall(r'<h[34] id="([\w.]+)"', (site / "api.html").read_text())
    # public.txt names a member by its class alone, and a returned class only by its members.
    returned = {"Loaded", "Note", "Problem", "SqlStore", "Status", "SubagentHistory"}
    returned |= {"Figures", "Found", "Hit", "Look", "Requester"}
    shown = {without_package(name) for name in headings if name.split(".")[-1] not in returned}
    assert shown == {name for name in public if not name.startswith("storage.")}  # only an alias


@pytest.mark.parametrize(("link", "missing"), [("no.md", "page"), ("agents.md#no", "anchor")])
def test_a_broken_link_fails_the_build(link, missing, tmp_path):
    project = copy_project(tmp_path / "project")
    with (project / "docs" / "concepts.md").open("a") as page:
        page.write(f"\n[Broken]({link})\n")
    built = build(project)
    assert built.returncode != 0
    assert f"{missing} does not exist" in built.stderr


def test_the_pages_open_as_files_and_load_nothing_from_the_network(site, page):
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    page.route(re.compile(r"^https?:"), refuse)
    page.goto((site / "index.html").as_uri())
    page.get_by_role("article").get_by_role("link", name="Concepts").click()
    expect(page.get_by_role("article").get_by_role("img")).to_have_js_property("naturalWidth", 720)
    page.goto((site / "api.html").as_uri())
    expect(page.get_by_role("article")).to_contain_text("A chatlas Chat that follows a script.")
    assert outside == []
