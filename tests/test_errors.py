"""What someone who uses the library is shown of it: its names, its errors and its log."""

import importlib
import inspect
import pkgutil
import subprocess
import sys

import subagents
from subagents import LeadAgent, Subagent, SubagentsError
from subagents.testing import ScriptedChat, call

from .support.apps import ROOT


def test_every_error_class_descends_from_one():
    names = [found.name for found in pkgutil.walk_packages(subagents.__path__, "subagents.")]
    errors = {
        kind
        for module in map(importlib.import_module, names)
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, BaseException) and kind.__module__ == module.__name__
    }
    assert len(errors) > 10
    assert [kind for kind in errors if not issubclass(kind, SubagentsError)] == []


def test_the_names_are_listed_before_they_are_loaded():
    code = (
        "import pydoc, sys, subagents, subagents.specialists as ready\n"
        "assert 'LeadAgent' in dir(subagents) and 'weather' in dir(ready)\n"
        "assert 'chatlas' not in sys.modules\n"
        "print(pydoc.render_doc(subagents, renderer=pydoc.plaintext))"
    )
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert ("class LeadAgent(" in shown, "subagent_chat(id" in shown) == (True, True)


def test_an_unexpected_error_is_logged_with_its_traceback_and_no_text(caplog):
    def pay(to: str) -> str:
        """Pays."""
        return "Paid."

    def broken_approver(request):
        try:
            int(request.arguments["to"])
        except ValueError as error:
            raise LookupError("a private remark") from error

    model = ScriptedChat({"Pay.": [call("pay", to="a private name"), "Done."]})
    clerk = Subagent("clerk", "Pays.", tools=[pay], needs_approval=["pay"])
    LeadAgent(model, subagents=[clerk], approver=broken_approver).delegate_sync("clerk", "Pay.")
    for words in ("Traceback", "in broken_approver", "LookupError", "Caused by", "ValueError"):
        assert words in caplog.text
    assert "private" not in caplog.text
