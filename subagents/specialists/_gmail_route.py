"""The requests for mail that the keyword router understands."""

import re

from ._gmail import gmail, list_email
from ._route import Found, Invocation, Route, end_of_request

_MAIL = r"(?:e-?mails?|mail(?:box)?|inbox|gmail)"
_ASKED = re.compile(
    rf"\b(?:check|summari[sz]e|show|read|list|search|find|about|any|in|have|how\s+many)\s+(?:me\s+)?"
    rf"(?:(?:my|the|unread|new|latest|recent|last|\d+)\s+)*{_MAIL}\b(?!\s+address)|^\W*(?:my\s+)?{_MAIL}\W*$",
    re.IGNORECASE,
)
_PAST_THE_FILTER = r"and|then|today|yesterday|this|last|since|before|after|that|with|about|from|on"
_FILTER = re.compile(
    rf"\s+(?:(from)|for|about)\s+(\S+(?:\s+(?!(?:{_PAST_THE_FILTER})\b)\S+)*)", re.IGNORECASE
)
_TASK = re.compile(r"List my (?:last (\d+) )?emails?: (.*)")
_DAYS = {
    "today": "newer_than:1d",
    "yesterday": "newer_than:2d",
    "this week": "newer_than:7d",
    "last week": "newer_than:14d",
    "me": "",
}


def _find_requests(message: str) -> list[Found]:
    found = []
    for asked in _ASKED.finditer(message):
        end = asked.end()
        terms = ["is:unread"] if re.search(r"(?i)\b(?:unread|new)\b", asked[0]) else []
        narrowed = _FILTER.match(message, end, end_of_request(message, end))
        if narrowed:
            words = re.sub(r"(?i),?\s*please$", "", narrowed[2].strip())
            terms.append(_DAYS.get(words.lower(), f"from:({words})" if narrowed[1] else words))
            end = narrowed.end()
        query = " ".join(terms).strip() or "in:inbox"
        count = re.search(r"\d+", asked[0])
        wanted = f"last {count[0]} emails" if count else "email"
        found.append(Found(asked.start(), end, f"List my {wanted}: {query}"))
    return found


def _call(task: str) -> Invocation:
    asked = None if _TASK.match(task) else _find_requests(task)
    parts = _TASK.match(asked[0].task if asked else task)
    if not parts:
        return list_email, {"query": task}
    return list_email, {"query": parts[2], **({"limit": int(parts[1])} if parts[1] else {})}


route = Route(
    agent=gmail,
    example="Check my email.",
    find_tasks=_find_requests,
    call=_call,
    extras=r"do i(?: have)?|(?:is|are) there|(?:have i|i) got|anything",
)
