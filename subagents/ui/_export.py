"""The formats that a conversation can be exported in."""

import re
from collections.abc import Callable

import orjson

from ..runtime import total
from ._export_html import as_html
from ._export_markdown import as_markdown
from ._report import Report
from ._tree import walk


def as_json(report: Report) -> str:
    document = {
        "format": "shiny-subagents-export",
        "version": 1,
        "conversation_id": report.conversation_id,
        "title": report.title,
        "notes": report.notes,
        "usage": total([report.lead_usage, *(r.usage for r in report.records)]).model_dump(),
        "replies": [
            {
                "question": section.title,
                "said": [{"agent": who, **entry.model_dump()} for who, entry in section.said],
                "usage": section.usage.model_dump(),
                "delegation_ids": [node.record.delegation_id for node in walk(section.roots)],
            }
            for section in report.sections()
            if section.asked
        ],
        "delegations": [record.model_dump(mode="json") for record in report.records],
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


# Each format's file extension, media type and writer.
FORMATS: dict[str, tuple[str, str, Callable[[Report], str]]] = {
    "html": ("html", "text/html", as_html),
    "markdown": ("md", "text/markdown", as_markdown),
    "json": ("json", "application/json", as_json),
}


def file_name(report: Report, extension: str) -> str:
    words = re.findall(r"\w+", report.title.lower())
    return f"{'-'.join(words)[:60].strip('-') or 'conversation'}.{extension}"
