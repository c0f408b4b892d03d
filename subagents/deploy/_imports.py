"""Finds what an app imports, and its bundle would not have."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import packages_distributions
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from .._errors import Refusal
from ._requirement_files import REQUIREMENTS
from ._requirements import Requirements

_OURS = ("subagents", "storage")
_MISSING = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception)\b")
_ABOUT_THE_HOST = re.compile(r"\b(sys|os|platform)\.(platform|name|system|version)")


def missing_imports(
    files: Mapping[str, Path], left_out: Iterable[str], requirements: Requirements
) -> Iterator[str]:
    """A sentence for each. It reads the modules that app.py leads to, and runs none."""
    brought, is_certain = requirements.installed()
    packages = packages_distributions()
    unbundled = {_top_of(name): name for name in left_out}
    for module, importer in _outside_imports(files).items():
        homes = sorted(map(canonicalize_name, packages.get(module, ())))
        if module in unbundled and not homes:
            name = unbundled[module]
            yield f"{importer} imports {module}, which is left out. Add --include {name}."
        elif homes and brought.isdisjoint(homes):
            yield f"{importer} imports {module}, but {REQUIREMENTS} lacks {homes[0]}."
        elif not homes and is_certain:
            yield f"{importer} imports {module}, but no package in {REQUIREMENTS} has it."


def _outside_imports(files: Mapping[str, Path]) -> dict[str, str]:
    """Each top-level module, with the first file that imports it."""
    sources = [name for name in files if name.endswith(".py")]
    outside: dict[str, str] = {}
    reached = ["app.py"]
    for name in reached:
        for module in _imported_by(_tree_of(files[name], name)):
            own = [each for each in sources if _top_of(each) == module]
            if not own and b"sys.path" in files[name].read_bytes():
                own = [each for each in sources if module in PurePosixPath(each[:-3]).parts]
            reached += [each for each in own if each not in reached]
            if not own and module not in (*sys.stdlib_module_names, *_OURS):
                outside.setdefault(module, name)
    return outside


def _top_of(name: str) -> str:
    return PurePosixPath(name).parts[0].removesuffix(".py")


def _tree_of(file: Path, name: str) -> ast.AST:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"{name} is not valid Python: {error}.") from None


def _imported_by(node: ast.AST) -> Iterator[str]:
    """But for what it can do without."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import():
            yield from (alias.name.partition(".")[0] for alias in node.names)
        case ast.ImportFrom(module=str(module), level=0):
            yield module.partition(".")[0]
        case ast.If() if ast.unparse(node.test).endswith("TYPE_CHECKING"):
            children = [*node.orelse]
        case ast.If() if _ABOUT_THE_HOST.search(ast.unparse(node.test)):
            children = []
        case ast.With() if any(_MISSING.search(ast.unparse(item)) for item in node.items):
            children = []
        case ast.Try() if any(map(_takes_a_missing_import, node.handlers)):
            children = [*node.orelse, *node.finalbody]
    for child in children:
        yield from _imported_by(child)


def _takes_a_missing_import(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or bool(_MISSING.search(ast.unparse(handler.type)))
