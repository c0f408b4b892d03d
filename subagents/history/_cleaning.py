"""Cleans what a chat sends to the browser, be it streamed, appended or replayed from a store.

shinychat renders Markdown in the browser, raw HTML included. Here it is rendered and cleaned
first, and sent as one line of raw HTML, in which the browser's parser finds nothing to add.
"""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from ..markup import Draft, is_inline_image, safe_html, safe_markdown

Action = dict[str, Any]

_RAW = "<!-- -->"  # To Markdown, the rest of a line that starts so is raw HTML.
_ONE_LINE = str.maketrans({c: f"&#{ord(c)};" for c in "\n\r`~"})
_INLINE_SOURCE = re.compile(r'(<img (?:[\w-]+="[^"]*" )*?)src=')
_WIPE = {"type": "chunk", "content": "", "operation": "replace", "content_type": "markdown"}


class Cleaner:
    """Takes one chat's actions in order, and gives those to send in their place."""

    def __init__(self, *, trust_ui: bool) -> None:
        self._trust_ui = trust_ui
        self._finished: list[Action] = []  # the streaming message, up to its open text
        self._draft: Draft | None = None
        self._kind = "markdown"
        self._sent = ""  # of the draft

    def size_of(self, action: Action) -> int:
        """Roughly how much text cleaning it would go through."""
        parts = action.get("message", {}).get("segments") or [action.get("block") or action]
        size = sum(len(v) for part in parts for v in part.values() if isinstance(v, str))
        if self._draft is not None:
            goes_on = action["type"] == "chunk" and _kind_of(action) == self._kind
            size += len(self._draft.tail if goes_on and not self._trusted(action) else self._draft)
        return size

    def clean(self, action: Action) -> list[Action]:
        return list(self._clean(action))

    def _clean(self, action: Action) -> Iterator[Action]:
        match action["type"]:
            case "message" | "chunk_start":
                if action["type"] == "chunk_start":
                    self._finished, self._draft = [], None
                message = action["message"]
                segments = [self._segment(s, message["role"]) for s in message["segments"]]
                yield {**action, "message": {**message, "segments": segments}}
            case "chunk":
                if action["operation"] == "replace":
                    self._finished, self._draft = [], None
                    yield _WIPE
                if action["content"]:
                    yield from self._text(action)
            case "block_insert":
                # A citation shows nothing itself, and comes in the middle of a sentence.
                if action["block"]["type"] != "web_search_citations":
                    yield from self._end_text()
                self._finished.append({**action, "block": self._block(action["block"])})
                yield self._finished[-1]
            case "chunk_end":
                yield from self._end_text()
                self._finished = []
                yield action
            case _:
                yield action

    def _text(self, action: Action) -> Iterator[Action]:
        if self._trusted(action):
            yield from self._end_text()
            self._finished.append({**action, "operation": "append"})
            yield self._finished[-1]
            return
        if _kind_of(action) != self._kind:
            yield from self._end_text()
        if self._draft is None:
            self._draft, self._kind, self._sent = Draft(), _kind_of(action), ""
        self._draft.add(action["content"])
        html = self._draft.so_far()
        if not self._sent.startswith(html):
            yield from self._show(html)

    def _end_text(self) -> Iterator[Action]:
        if self._draft is not None:
            html = self._draft.whole()
            yield from self._show(html)
            if html:
                self._finished.append(self._chunk(html))
            self._draft = None

    def _show(self, html: str) -> Iterator[Action]:
        if not html.startswith(self._sent):
            yield from (_WIPE, *self._finished)
            self._sent = ""
        more = html[len(self._sent) :]
        if more:
            yield self._chunk(more, first=not self._sent)
        self._sent = html

    def _chunk(self, html: str, *, first: bool = True) -> Action:
        content = _RAW * first + _one_line(html)
        return {**_WIPE, "operation": "append", "content": content, "content_type": self._kind}

    def _segment(self, segment: Action, role: str) -> Action:
        if "type" in segment:
            return self._block(segment)
        # shinychat escapes the tags in a user's message, and edits start from its text.
        own_words = role == "user" and segment["content_type"] == "markdown"
        if own_words or self._trusted(segment) or not segment["content"]:
            return segment
        return {"content": _as_markdown(segment["content"]), "content_type": _kind_of(segment)}

    def _trusted(self, segment: Action) -> bool:
        return self._trust_ui and segment.get("content_type") == "html"

    def _block(self, block: Action) -> Action:
        block = dict(block)
        match block.get("value_type"):
            case "markdown":
                block["value"] = _as_markdown(block.get("value", ""))
            case "content_extra":
                block["value"] = json.dumps(list(map(_item, json.loads(block["value"]))))
            case "code" if "```" in (code := block.get("value", "")):
                # The browser would put it in a fence, which it could close.
                block.update(value_type="html", value=f"<pre><code>{escape(code)}</code></pre>")
        if self._trust_ui:
            return block
        block.pop("html_deps", None)
        if block["type"] == "html_block":
            block["content"] = safe_html(block["content"], own=True)
        markup = ["title", "icon", "footer", *["value"] * (block.get("value_type") == "html")]
        return block | {name: safe_html(block[name]) for name in markup if name in block}


def _kind_of(segment: Action) -> str:
    return "thinking" if segment.get("content_type") == "thinking" else "markdown"


def _one_line(html: str) -> str:
    # shinychat empties an inline image's src, but leaves its srcset.
    return _INLINE_SOURCE.sub(r"\1srcset=", html).translate(_ONE_LINE)


def _as_markdown(text: str) -> str:
    html = safe_markdown(text)
    return html and _RAW + _one_line(html)


def _item(item: Action) -> Action:
    """One part of a tool result that holds files."""
    if item["type"] == "pdf" or (item["type"] == "image" and is_inline_image(item["src"])):
        return item
    text = item.get("value") or item.get("src") or ""
    return {"type": "text", "value": _as_markdown(text), "value_type": "markdown"}
