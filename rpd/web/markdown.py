"""Renders untrusted Markdown as HTML that cannot run scripts or load resources."""

from collections.abc import Sequence
from typing import Any
from unicodedata import east_asian_width

from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from rpd.web.markdown_budget import BudgetedParser, BudgetExceeded

LINK_SCHEMES = ("http://", "https://", "mailto:")


class _SafeMarkdownParser(BudgetedParser):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


class _SafeHtmlRenderer(RendererHTML):
    """markdown-it calls the method that is named after a token's type."""

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _format_link_tag(tokens[idx].attrs["href"])

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Render a link, because loading an image would disclose the reader's IP address to its host."""
        url = tokens[idx].attrs["src"]
        return f"{_format_link_tag(url)}{escapeHtml(tokens[idx].content or str(url))}</a>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Alignment arrives as an inline style, which the Content-Security-Policy forbids."""
        alignment = str(tokens[idx].attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="align-{alignment}">'

    th_open = td_open


def _format_link_tag(url: object) -> str:
    return f'<a href="{escapeHtml(str(url))}" target="_blank" rel="noopener noreferrer">'


def _tokenize_emphasis(state: StateInline, silent: bool) -> bool:
    """Relax the flanking rules beside wide characters.

    CommonMark requires a space between a word and `**` that encloses punctuation, and Chinese has no spaces.
    """
    start, delimiter_count = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start].strip(), state.src[state.pos : state.pos + 1].strip()
    if state.src[start] == "*" and any(east_asian_width(character) in ("W", "F") for character in before + after):
        for delimiter in state.delimiters[delimiter_count:]:
            delimiter.open, delimiter.close = bool(after), bool(before)
    return True


def create_parser() -> BudgetedParser:
    """Create a parser to which the caller can add rules."""
    options = {"html": False, "breaks": True}
    parser = _SafeMarkdownParser(options, _SafeHtmlRenderer)
    parser.enable(["table", "strikethrough"])
    parser.inline.ruler.at("emphasis", _tokenize_emphasis)
    return parser


_PARSER = create_parser()


def render_default_markdown(text: str) -> Markup:
    return render_markdown(_PARSER, text)


def render_markdown(parser: BudgetedParser, text: str) -> Markup:
    """If `text` exceeds the parser's budget, renders all of it as unformatted text."""
    try:
        return Markup(parser.render_within_budget(text))
    except BudgetExceeded:
        return Markup("<p>{}</p>\n").format(Markup("<br />\n").join(text.splitlines()))
