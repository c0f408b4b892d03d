from html import unescape

import pytest
from hypothesis import given, strategies as st

from subagents.history._cleaning import Cleaner
from subagents.markup._clean import safe_html
from subagents.markup._markdown import safe_markdown

from ..support.rendering import HARMLESS, hostile

PRE = '<pre tabindex="0">'


TYPICAL = """## A plan

Some **bold**, *slanted* and `coded` words, a [link](https://example.com), 2 * 3 and snake_case.
See https://example.com/a_b?c=1, or (http://example.com) and notes.py.

- [x] Done
- [ ] Not yet

Then:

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
    assert safe_markdown("*<b>*" * 50_000) == f"{PRE}{'*&lt;b&gt;*' * 50_000}</pre>"


@pytest.mark.parametrize(
    "text",
    [
        "Run cp <path> <text> now; Vec<U> and Option<S>; if a<b and c>d then.",
        "Use the <table> element, then a <details> element, and </div>.",
        "<p> starts a paragraph, and <line>one</line> is no shape.",
    ],
)
def test_a_tag_that_is_only_a_word_shows_as_written(text):
    html = safe_markdown(f"{text}\n\nNext.")
    assert unescape(html).replace("\n", "") == f"<p>{text}</p><p>Next.</p>"
    assert html.count("<") == 4


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<answer>\n# Title\n```\n  a\n```\n</answer>", f"<h1>Title</h1>\n{PRE}<code>  a\n"),
        ("<details><summary>A</summary>\n\n*b*\n\n</details>", "<p><em>b</em></p>\n</details>"),
        ("<ul><li>a<li>b<br></ul>", "<ul><li>a</li><li>b<br></li></ul>"),
        (
            '<svg transform="scale(9)"><rect transform="translate(9)" style="fill:red"/></svg>',
            '<svg><rect transform="translate(9)" style="fill:red">',
        ),
        ("At https://a.org/b.", ">https://a.org/b</a>."),
        ("- [ ] a", "<li>☐ a</li>"),
        ("".join(f"{'  ' * n}- level {n}\n" for n in range(15)), "<li>level 14</li>"),
        ("> " * 80 + "deepest", "deepest"),
    ],
)
def test_markup_and_deep_nesting_keep_their_text(text, shown):
    assert shown in safe_markdown(text)


def test_html_that_would_swell_or_stall_a_parser_shows_as_written():
    bold = "".join(f"<b title={n}>" for n in range(90))
    long = f"<b title={'x' * 9_000}>"
    for html in ("<div>" * 39_000, f"<p>{bold}{'<p>x' * 2_000}", f"<p>{long}{'<p>x' * 2_000}"):
        assert safe_html(html).startswith(f"{PRE}&lt;")
    assert safe_html(f"<table>{'<tr><td><b>x</b>' * 2_000}</table>").startswith("<table ")


def test_text_that_was_held_back_counts_toward_the_work_of_ending_it():
    cleaner = Cleaner(trust_ui=False)
    cleaner.clean({"type": "chunk", "content": "[" + "word " * 1_000, "operation": "append"})
    assert cleaner.size_of({"type": "chunk_end"}) > 5_000
