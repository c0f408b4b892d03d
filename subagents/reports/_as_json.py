"""A report as JSON, for programs."""

import orjson

from ..agents import Said
from ._report import Format, Report
from ._tree import walk


def as_json(report: Report) -> str:
    document = {
        "format": "shiny-subagents-export",
        "version": 1,
        "conversation_id": report.conversation_id,
        "title": report.title,
        "notes": report.notes,
        "usage": report.spending.whole.model_dump(),
        "branch_usage": report.spending.on_branch.model_dump(),
        "replies": [
            {
                "question": section.title,
                "attached": section.attached,
                "asked_at": section.asked_at,
                "ended_at": section.ended_at,
                "said": [
                    {"agent": step.speaker, **step.entry.model_dump()}
                    for step in section.steps
                    if isinstance(step, Said)
                ],
                "usage": section.usage.model_dump(),
                "feedback": report.feedback_on(section.key),
                "delegation_ids": [node.record.delegation_id for node in walk(section.roots)],
            }
            for section in report.sections()
            if section.asked
        ],
        "delegations": [record.model_dump(mode="json") for record in report.records],
        "feedback": {
            record.delegation_id: report.feedback_on(record.delegation_id)
            for record in report.records
            if record.delegation_id in report.ratings
        },
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


FORMAT = Format("JSON", "json", "application/json", as_json)
