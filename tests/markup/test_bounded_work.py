"""The work of rendering grows no faster than the text. It is counted, not timed."""

from html import unescape

import pytest
from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline

from benchmarks.model import SHAPES
from subagents.markup import Draft, safe_markdown

from .test_cleaning import PRE, streamed

LONG = SHAPES | {
    "numbered list": ("Steps:\n\n", "{0}. Step `{0}`\n   - and *more*\n\n"),
    "Japanese": ("", "これは{0}番目の**文章**です、そして続きます。"),
}


def text_of(shape, pieces):
    opening, piece = shape
    return opening + "".join(map(piece.format, range(1, pieces + 1)))


def in_chunks(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


@pytest.fixture
def parsed(monkeypatch):
    """The length of each text that was parsed."""
    lengths, parse = [], MarkdownIt.parse

    def counting(self, text):
        lengths.append(len(text))
        return parse(self, text)

    monkeypatch.setattr(MarkdownIt, "parse", counting)
    return lengths


@pytest.mark.parametrize("shape", LONG)
def test_a_long_block_streams_by_appending_and_only_its_end_is_read_again(shape, parsed):
    text = text_of(LONG[shape], 60) + "\n```\n" * (shape == "code") + "\n\nThe end."
    shown, restarts = streamed(in_chunks(text, 7))
    assert max(parsed[:-1]) < 600
    assert (unescape(shown), restarts) == (unescape(safe_markdown(text)), 0)


def test_one_that_cannot_be_shortened_is_read_less_often(parsed):
    streamed(in_chunks(text_of(("", "> Line {0} of a quote.\n"), 2_000), 500))
    assert sum(parsed) < 25 * parsed[-1]


@pytest.mark.parametrize("shape", [("", "Paragraph {0} has some words.\n\n"), ("> ", "word{0} ")])
def test_an_answer_goes_on_showing_past_what_is_rendered_whole(shape):
    draft = Draft()
    for chunk in in_chunks(text_of(shape, 30_000)[:270_000], 30_000):
        draft.add(chunk)
        assert chunk.split()[-4] in draft.so_far()[-200:]


@pytest.mark.parametrize("piece", ["![", "[a", "[![a](", "[a]["])
def test_open_brackets_take_few_steps_and_keep_their_text(piece, monkeypatch):
    steps, skip = [], ParserInline.skipToken
    monkeypatch.setattr(ParserInline, "skipToken", lambda *given: steps.append(skip(*given)))
    text = piece * (30_000 // len(piece))
    assert text in safe_markdown(text)
    assert len(steps) <= 5 * len(text)


def test_links_that_share_a_long_address_do_not_swell():
    text = f"[a]: https://example.com/{'x' * 10_000}\n\n{'[a] ' * 2_500}"
    assert safe_markdown(text) == f"{PRE}{text}</pre>"
    ordinary = "[a]: https://example.com/a/page\n\n" + "See [the **page**][a] or [1]. " * 2_500
    assert safe_markdown(ordinary).count("<a ") == 2_500


def test_open_brackets_spoil_no_other_paragraph():
    log = "\x1b[32mINFO\x1b[0m 12:00 ok\n" * 100
    html = safe_markdown(f"# Log\n\n{log}\nSee [this](https://example.com).")
    assert (html.startswith("<h1>"), html.count("[32mINFO"), ">this</a>" in html) == (
        True,
        100,
        True,
    )
