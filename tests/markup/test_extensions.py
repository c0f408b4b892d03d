"""Maths, footnotes and CJK emphasis, and the text that only looks like them."""

import re
from html import unescape

import pytest

from subagents.markup import Draft, as_code, closing_fence, safe_markdown

from .test_cleaning import streamed


def words_of(text):
    return unescape(re.sub("<[^>]*>", "", safe_markdown(text))).strip()


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (r"$$a_1 * b_1 = \frac{x}{2}$$", "<mfrac>"),
        (r"So \(x^2\).", "<msup>"),
        ("The $n$th", "</math>th"),
        ("面积是$x^2$。", "<msup>"),
        (r"It is \[ a = b \] here", 'display="block"'),
        ("Then:\n\\[\na\n=\nb\n- c\n\\]\nNext", "<mi>c</mi></mrow></math><p>Next"),
        ("1. A\n   $$\n   x\n   + y\n   $$\n2. B", "<mi>y</mi>"),
        (r"$$\begin{aligned} a &= b \\[2pt] c &= d \end{aligned}$$", "</mtr><mtr>"),
        (r"$\text{<b>&</b>}$", "<mtext>&lt;b&gt;&amp;&lt;/b&gt;</mtext>"),
        (r"$$\text{Growth} = 25% + 10%$$", "<mn>10</mn>"),
        (r"$\text{total\_cost} \big\{ x_{max} \not= 1$", ">total_cost<"),
        (r"\[ (x+1)(x-1) \] and \( ABC \)", "<mi>C</mi>"),
        ("$$a=1\n+ b\n- c$$", "<mi>c</mi>"),
        (r"$$a=1 \\ b=2$$", "</mtr><mtr>"),
        (r"$\mathbb E[x] \in [0, 1)$", "\N{MATHEMATICAL DOUBLE-STRUCK CAPITAL E}"),
        ("| a |\n|---|\n| $x_1$ |", "<msub>"),
        ("これは**「大事」**です", "<strong>「大事」</strong>"),
        ("**스크립트(script)**는", "<strong>스크립트(script)</strong>"),
        ("A.[^n]\n\n[^n]: The *note*.", "<sup>[n]</sup> The <em>note</em>."),
        ("[^1]: Nothing refers to it.", "Nothing refers to it."),
    ],
)
def test_it_is_rendered(text, part):
    assert part in safe_markdown(text)


@pytest.mark.parametrize(
    "text",
    [
        "$5 or $6",
        "From $5-$10, or 5$ to 6$, or US$5/CA$7.",
        "df$a + df$b and input$x_1, output$y",
        "$HOME/$USER and ${A}_${B}",
        "Priced $$ for lunch and $$$ for dinner, or $$ again.",
        "Revenue was $5M (up 20%; see q3_report) in US$ terms",
        "Input: $3/M, output: $15/M ($).",
        "Range: $10-20 (US$).",
        "${HOME}/${USER} and PATH=$JAVA_HOME/bin:${PATH}",
        "ファイル*.txtと*.csvを",
        "Match [^a-z] or ^[0-9].",
    ],
)
def test_it_stays_text(text):
    assert words_of(text) == text


@pytest.mark.parametrize(
    "tex", [r"\def\a{\a\a}\a", "x^", r"\unknown x", "{" * 1500 + "x" + "}" * 1500, "x+" * 3000]
)
def test_a_formula_that_cannot_be_drawn_shows_as_written(tex):
    assert safe_markdown(f"$${tex}$$") == f"<p><code>$${tex}$$</code></p>\n"


def test_a_formula_can_neither_link_nor_leave_its_place():
    html = safe_markdown(r"$\href{https://a.org}{b} \style{position:fixed}{c} \hspace{-90em} d$")
    assert not re.search("href|position|90em", html)


@pytest.mark.parametrize("size", [1, 7])
def test_maths_streams_by_appending_alone(size):
    text = "So \\(a_1 * b\\) is $x^2$, for $5 or less.\n\n$$\n[a] = \\frac{1}{2}\n$$\n\nDone.\n"
    shown, restarts = streamed(text[i : i + size] for i in range(0, len(text), size))
    assert (unescape(shown), restarts) == (unescape(safe_markdown(text)), 0)


@pytest.mark.parametrize(
    "text",
    ["a", "```\na", "```\na\n```", "````\n```\na", "~~~py\n```", "- a\n  ```\n  b", "```a```"],
)
def test_a_note_after_any_text_is_no_code(text):
    assert safe_markdown(f"{text}{closing_fence(text)}\n\n*Note*").endswith("<em>Note</em></p>\n")


def test_any_text_can_be_code():
    assert words_of(as_code("`a`` *b*\n\n<i>")) == "`a`` *b* <i>"


@pytest.mark.parametrize("text", ["It costs $5 when n = 3 and", "Run `echo $$` to get my_pid and"])
def test_a_stray_dollar_holds_no_stream_back(text):
    draft = Draft()
    draft.add(f"{text} more ")
    assert draft.so_far().endswith("and more")
