"""Public names that are imported on first use."""

import importlib
import sys
from collections.abc import Callable, Mapping


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`. `homes` maps each module to the names in it, between spaces.

    So a script does not load Shiny, and an isolated call's process does not load chatlas.
    """
    home_of = {name: module for module, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(home_of[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return find


def names_in(package: str) -> Callable[[], list[str]]:
    """A module's `__dir__`, for `help()` and completion: its public names, loaded or not."""
    module = sys.modules[package]
    return lambda: sorted({*module.__all__, *(name for name in vars(module) if name[:2] == "__")})
