"""Emphasis beside Chinese, Japanese and Korean, which put no space round their punctuation."""

from collections.abc import Callable
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

Rule = Callable[[StateInline, bool], bool]


def cjk_plugin(markdown: MarkdownIt) -> None:
    """The plugin of this name on PyPI does not install beside markdown-it 4."""
    markdown.inline.ruler.at("emphasis", _eased(emphasis.tokenize))
    markdown.inline.ruler.at("strikethrough", _eased(strikethrough.tokenize))


def _eased(usual: Rule) -> Rule:
    def rule(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not usual(state, silent):
            return False
        before = state.src[start - 1] if start else " "
        after = state.src[state.pos] if state.pos < state.posMax else " "
        # A single star is as likely that of `*.txt`.
        if state.src.startswith(("**", "~~"), start) and (_is_cjk(before) or _is_cjk(after)):
            for delimiter in state.delimiters[known:]:
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
        return True

    return rule


def _is_cjk(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")
