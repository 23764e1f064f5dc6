"""Renders story Markdown, wrapping quoted speech in spans."""

import re
from collections.abc import Iterable
from functools import cache
from html import escape

from markupsafe import Markup
lazy from markdown_it.rules_core import StateCore
lazy from markdown_it.token import Token

lazy from rpd.web.markdown import create_parser, render_markdown
lazy from rpd.web.markdown_budget import BudgetedParser

CLOSING_QUOTES = {'"': '"”', "“": '”"', "「": "」", "『": "』", "«": "»", "„": "“”"}
QUOTE_PATTERN = re.compile('(["“”「」『』«»„])')


def render_prose(text: str) -> Markup:
    return render_markdown(_get_parser(), text)


@cache
def _get_parser() -> BudgetedParser:
    parser = create_parser()
    parser.core.ruler.push("speech", _mark_speech)
    return parser


def _mark_speech(state: StateCore) -> None:
    for block in state.tokens:
        _mark_paragraph(token for token in block.children or () if token.type == "text")


def _mark_paragraph(text_tokens: Iterable[Token]) -> None:
    """Give each text token its own spans, so that speech may cross emphasis. Speech ends with the paragraph."""
    closing_quotes = ""
    for token in text_tokens:
        html, previous = [_format_opening_span(closing_quotes)], ""
        for part in filter(None, QUOTE_PATTERN.split(token.content)):
            is_inches = part == '"' and previous[-1:].isdigit()
            if len(part) == 1 and part in closing_quotes:
                html += [escape(part), "</span>"]
                closing_quotes = ""
            elif not closing_quotes and part in CLOSING_QUOTES and not is_inches:
                closing_quotes = CLOSING_QUOTES[part]
                html += [_format_opening_span(closing_quotes), escape(part)]
            else:
                html.append(escape(part))
            previous = part
        token.type, token.content = "html_inline", "".join(html) + ("</span>" if closing_quotes else "")


def _format_opening_span(closing_quotes: str) -> str:
    return '<span class="speech">' if closing_quotes else ""
