"""Run once in the process that apps are forked from: what each would do alike, for seconds."""

import openai.resources  # noqa: F401
import sass
import shiny._main  # noqa: F401

from subagents.app import _cli, _page  # noqa: F401

_compile, _compiled = sass.compile, {}


def _compile_once(**source):
    if (key := repr(source)) not in _compiled:
        _compiled[key] = _compile(**source)
    return _compiled[key]


sass.compile = _compile_once
_page.page("Title", _page.footer(None), [], has_audit=False)
