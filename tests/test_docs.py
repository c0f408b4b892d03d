import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from subagents.app._agents import BUILT_IN, gather_agents
from subagents.app._cli import main
from subagents.app._settings import Settings, variable_of
from subagents.records._format import decode, json_schema

from .support.apps import BIN, ROOT
from .support.docs import blocks_in, examples, follow_tutorial
from .support.installs import run

PAGES = sorted((ROOT / "docs").glob("*.md"))
# Their apps run in the browser tests, and the tutorial's scripts below.
WITH_APPS = ("audit.md", "embedding.md", "tutorial.md")


@pytest.mark.parametrize(
    "page", [page.name for page in PAGES if examples(page.name) and page.name not in WITH_APPS]
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Playwright holds the main thread's event loop, and an example may start its own.
    with ThreadPoolExecutor(1) as thread:
        for code in examples(page):
            thread.submit(exec, code, {"__name__": "example"}).result()


@pytest.mark.parametrize("number", [2, 3])
def test_the_tutorials_script_prints_what_the_page_shows(number, tmp_path):
    step = follow_tutorial(tmp_path, through=number)
    assert [run(sys.executable, "ask.py", cwd=tmp_path)] == blocks_in(step, "text")


def test_the_tutorials_test_passes(tmp_path):
    follow_tutorial(tmp_path, through=7)
    assert "1 passed" in run(BIN / "pytest", cwd=tmp_path)


def test_the_example_of_the_format_reads():
    (text,) = examples("format.md", "json")
    jsonschema.validate(json.loads(text), json_schema())
    assert (len(decode(text).lines), decode(text).unreadable) == (2, ())


def test_the_examples_of_agent_files_load(tmp_path):
    (tmp_path / "a.md").write_text(examples("agent-files.md", "markdown")[0])
    (tmp_path / "b.md").write_text(examples("teams.md", "markdown")[0])
    (tmp_path / "editor.md").write_text("---\ndescription: Edits.\n---")
    found = gather_agents(Settings(agents_dir=tmp_path), BUILT_IN)
    assert [agent.name for agent in found.all[-3:]] == ["researcher", "briefing", "editor"]
    assert found.problems == []


def test_every_setting_is_documented_and_has_its_flag():
    text = (ROOT / "docs" / "settings.md").read_text()
    assert set(Settings.model_fields) <= {flag.name for flag in main.commands["run"].params}
    for name in Settings.model_fields:
        assert f"| `{variable_of(name)}` | `--{name.replace('_', '-')}` |" in text


@pytest.mark.parametrize("index", ["mkdocs.yml", "README.md"])
def test_every_page_is_listed(index):
    listed = re.findall(r"[\w-]+\.md", (ROOT / index).read_text())
    assert {"index.md", *listed} - {"CONTRIBUTING.md"} == {page.name for page in PAGES}


def test_the_links_to_data_files_lead_somewhere():
    """The site's build checks only those to pages and images."""
    text = "".join(page.read_text() for page in PAGES)
    linked = re.findall(r"\]\((?!http)([^)#]+)", text)
    files = [path for path in linked if not path.endswith((".md", ".png", ".svg"))]
    assert files
    assert [path for path in files if not (ROOT / "docs" / path).exists()] == []


# scripts/docs checks the links of the pages in docs/.
@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
