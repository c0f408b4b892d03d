from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subagents.history._cleaning import Cleaner
from subagents.markup import safe_html, safe_markdown

from ..support.rendering import HARMLESS, hostile

TYPICAL = """## A plan

Some **bold**, *slanted* and `coded` words, a [link](https://example.com), 2 * 3 and snake_case.

1. First
   - nested **item**

2. Second

> A quote
> that goes on.

| Name | Price |
|---|--:|
| **Tea** | 3 |

```python
if a < b:
    print("`x`")
```

---
日本語の文章です。
"""


def streamed(chunks):
    """What the browser is left with, and how often it had to start again."""
    cleaner, shown, restarts = Cleaner(trust_ui=False), "", 0
    actions = [
        {"type": "chunk", "content": chunk, "operation": "append", "content_type": "markdown"}
        for chunk in chunks
    ]
    for action in [*actions, {"type": "chunk_end"}]:
        for sent in cleaner.clean(action):
            if sent.get("operation") == "replace":
                shown, restarts = "", restarts + 1
            shown += sent.get("content", "")
            # One line of raw HTML, with no tag left half open.
            assert not shown or shown.startswith("<!-- -->")
            assert not set(shown) & set("\r\n`~")
            assert shown.rfind("<") <= shown.rfind(">")
    return shown.removeprefix("<!-- -->").replace(" srcset=", " src="), restarts


@pytest.mark.parametrize("size", [1, 3, 11])
def test_ordinary_markdown_streams_by_appending_alone(size):
    shown, restarts = streamed(TYPICAL[i : i + size] for i in range(0, len(TYPICAL), size))
    assert (unescape(shown), restarts) == (unescape(safe_markdown(TYPICAL)), 0)


PIECES = [
    *hostile("http://a").split(),
    *HARMLESS.split(),
    *"*_`[]()<>|#-=&\\~\r",
    "\n",
    "\n\n",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_stream_ends_as_the_whole_text_would_show(chunks):
    assert unescape(streamed(chunks)[0]) == unescape(safe_markdown("".join(chunks)))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ('<p class="text-danger fixed-top">a</p>', '<p class="text-danger">a</p>'),
        ('<p style="color:red;position:fixed">a</p>', '<p style="color:red">a</p>'),
        (r'<p style="background-color:u\72l(x)">a</p>', "<p>a</p>"),
        ('<a href="/logout" id="chat">a</a>', '<a rel="noopener noreferrer" target="_blank">a</a>'),
        ('<span data-suggestion="x">a\ud800</span>', "<span>a?</span>"),
        ('<subagent-card data-delegation="1">a</subagent-card>', "a"),
    ],
)
def test_the_allow_list(given, kept):
    assert safe_html(given) == kept


def test_a_web_image_becomes_a_link_and_a_huge_text_shows_as_written():
    assert safe_markdown("![chart](https://a/b.png)").startswith('<p><a href="https://a/b.png"')
    assert safe_markdown("*<b>*" * 50_000) == f"<pre>{'*&lt;b&gt;*' * 50_000}</pre>"
