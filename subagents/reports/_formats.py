"""The formats that a conversation can be exported in, from the panel and the terminal alike."""

import re
from importlib import import_module

from ._report import Format, Report

# Each is the `FORMAT` of the file `_as_NAME.py`. The panel's menu has this order.
_NAMES = ("html", "markdown", "json", "csv", "atif")

FORMATS: dict[str, Format] = {
    name: import_module(f"._as_{name}", __package__).FORMAT for name in _NAMES
}


def file_name(report: Report, extension: str) -> str:
    words = re.findall(r"\w+", report.title.lower())
    return f"{'-'.join(words)[:60].strip('-') or 'conversation'}.{extension}"
