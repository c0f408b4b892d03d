import pytest

from subagents import load_subagents


def a() -> str:
    """Tool a."""
    return "a"


def b() -> str:
    """Tool b."""
    return "b"


def web_search() -> str:
    """One that a file has to name."""
    return "c"


@pytest.fixture
def load(tmp_path):
    """Writes files, given as text or bytes by their paths, and loads the folder."""

    def write_and_load(files, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return load_subagents(tmp_path, tools=[web_search], default_tools=[a, b], **options)

    return write_and_load


@pytest.fixture
def one(load):
    """The agent that these lines of front matter define, and the problems as text."""

    def agent(lines, **options):
        opening = "" if "description" in lines else "description: Helps.\n"
        found = load({"one.md": f"---\n{opening}{lines}\n---\nBe exact."}, **options)
        return next(iter(found.subagents), None), [str(problem) for problem in found.problems]

    return agent
