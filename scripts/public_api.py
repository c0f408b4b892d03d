"""Adapts what Griffe reads from the source, for the API reference in docs/api.md."""

import ast
from typing import Any

import griffe

# Users get these from functions and cannot import them, so no `__all__` leads to them.
RETURNED = {"Loaded", "Note", "Problem", "SqlStore", "Status", "SubagentHistory"}
RETURNED |= {"Figures", "Found", "Hit", "Look", "Requester"}
# These have classes of their own with such names.
NOT_FROM = ("subagents.reports", "subagents.specialists")
# These can be imported, but only the library makes them.
HANDED_OVER = {"ApprovalRequest", "RunningAgent"}
PYDANTICS = {"model_config", "model_post_init"}


class PublicApi(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Griffe shows an example as code only under the plural heading."""
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        for name in list(cls.members):
            if name in PYDANTICS or (name.startswith("__") and name != "__init__"):
                del cls.members[name]
        if cls.name in RETURNED | HANDED_OVER:
            cls.members.pop("__init__", None)
        if cls.name in RETURNED and not cls.path.startswith(NOT_FROM):
            # So that the reference need not name the private module that holds it.
            cls.package.set_member(cls.name, griffe.Alias(cls.name, cls))

    def on_attribute_instance(self, *, node: Any, attr: griffe.Attribute, **_: Any) -> None:
        """Show a pydantic field by its default and description, and hide how others are made."""
        value = getattr(node, "value", None)
        if isinstance(value, ast.Call) and ast.unparse(value.func) in ("Field", "field"):
            given = {keyword.arg: keyword.value for keyword in value.keywords}
            attr.value = ast.unparse(given["default"]) if "default" in given else None
            if isinstance(description := given.get("description"), ast.Constant):
                attr.docstring = griffe.Docstring(str(description.value))
        elif "class-attribute" not in attr.labels:
            attr.value = None
        attr.labels -= {"class-attribute", "instance-attribute", "module-attribute"}
