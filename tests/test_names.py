"""All that is public has to keep working, so nothing is added, changed or removed by accident.

After an addition, renew the list: python -m tests.test_names > tests/public.txt
"""

import dataclasses
import importlib
import inspect
import re
import tomllib

import click
from pydantic import BaseModel

from subagents import ApprovalRequest, RunningAgent, __version__
from subagents.agents._memory import Note
from subagents.app._cli import main
from subagents.app._offer import Requester
from subagents.app._settings import Settings, variable_of
from subagents.audit import Figures, Found, Hit, Look
from subagents.conversations._reader import Status
from subagents.definitions._load import Loaded
from subagents.definitions._problems import Problem
from subagents.history._history import SubagentHistory
from subagents.storage._store import SqlStore

from .support.apps import ROOT

PACKAGES = ["app", "records", "specialists", "storage", "teams", "testing", "ui"]
MODULES = ["subagents", *(f"subagents.{name}" for name in PACKAGES), "storage"]
RETURNED = [ApprovalRequest, Loaded, Note, Problem, RunningAgent, SqlStore, Status, SubagentHistory]
RETURNED += [Figures, Found, Hit, Look, Requester]


def signature(function):
    """With no annotations, and with only the defaults that are plain values."""

    def plain(parameter):
        simple = isinstance(parameter.default, str | int | float | None)
        kept = parameter.default is parameter.empty or (simple and len(str(parameter.default)) < 20)
        default = parameter.default if kept else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    shown = inspect.Signature([plain(p) for p in parameters if p.name != "self"])
    return str(shown).replace("Ellipsis", "...")


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith(("subagents", "storage"))]
    names = {name for base in ours for name in vars(base)} - {"model_config", "model_post_init"}
    if issubclass(kind, BaseModel):
        names |= kind.model_fields.keys()
    elif dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    elif "__init__" in names:
        for base in (base for base in ours if "__init__" in vars(base)):
            names |= set(re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(base.__init__)))
        if kind not in RETURNED:
            yield f"{kind.__name__}{signature(kind.__init__)}"
    for name in sorted(name for name in names if not name.startswith("_")):
        member = getattr(kind, name, None)
        yield f"{kind.__name__}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def commands(command, path):
    options = (name for p in command.params for name in (*p.opts, *p.secondary_opts))
    yield " ".join([path, *options])
    if isinstance(command, click.Group):
        for name, child in sorted(command.commands.items()):
            yield from commands(child, f"{path} {name}")


def public():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__}.{name}{signature(thing) if inspect.isfunction(thing) else ''}"
            yield from members(thing) if inspect.isclass(thing) else ()
    for kind in RETURNED:
        yield from members(kind)
    yield from commands(main, "subagents")
    yield from map(variable_of, Settings.model_fields)


def listing():
    return list(dict.fromkeys(public()))


def test_what_is_public():
    assert listing() == (ROOT / "tests" / "public.txt").read_text().splitlines()


def test_the_package_has_the_projects_version():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == __version__


if __name__ == "__main__":
    print(*listing(), sep="\n")
