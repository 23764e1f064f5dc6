"""A Markdown parser whose work and HTML size are at most linear in the length of its source.

Some constructs expand quadratically: a table pads every short row, and each use of a link reference repeats
its URL. Others backtrack. The budget counts steps instead of seconds, so a message always renders the same.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.parser_inline import ParserInline
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

BASE_STEPS = 3_000
STEPS_PER_CHARACTER = 1
BASE_HTML_LENGTH = 8_000
HTML_LENGTH_PER_CHARACTER = 8
SCANNED_CHARACTERS_PER_STEP = 16


class BudgetExceeded(Exception):
    """The source is too expensive, or nested too deeply, to render as Markdown."""


@dataclass
class _Budget:
    remaining_steps: float
    block_token_count: int = 0
    """The number of block tokens that have been charged for."""


_BUDGET = ContextVar[_Budget]("markdown_budget")


class BudgetedParser(MarkdownIt):
    """CommonMark with metered rules. `render_within_budget` is its only entry point."""

    def __init__(self, options: Mapping[str, Any], renderer_class: type[RendererHTML]) -> None:
        super().__init__(renderer_cls=renderer_class)
        self.inline = _MeteredInlineParser()
        self.configure("commonmark", options)
        self.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _parse_link_destination})  # type: ignore[assignment]
        # Terminator chains run for each line that a block scans, such as each row of a table.
        terminator_chains = ["paragraph", "reference", "blockquote", "list"]
        self.block.ruler.before("table", "budget", _charge_block_step, {"alt": terminator_chains})
        self.inline.ruler.before("text", "budget", _charge_inline_step)

    def render_within_budget(self, text: str) -> str:
        """Returns the HTML for `text`, or raises `BudgetExceeded`."""
        with _BUDGET.set(_Budget(BASE_STEPS + len(text) * STEPS_PER_CHARACTER)):
            tokens = self.parse(text)
        max_html_length = BASE_HTML_LENGTH + len(text) * HTML_LENGTH_PER_CHARACTER
        # Tokens share a reference's URL. Check the total before the renderer makes a copy for each.
        inline_tokens = (child for token in tokens for child in token.children or ())
        if sum(len(str(value)) for token in inline_tokens for value in token.attrs.values()) > max_html_length:
            raise BudgetExceeded
        html: str = self.renderer.render(tokens, self.options, {})
        if len(html) > max_html_length:
            raise BudgetExceeded
        return html


class _MeteredInlineParser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        """Charges for `src`, because each level of nested images parses its label again."""
        _charge_scan(len(src))
        return super().parse(src, md, env, tokens)

    def skipToken(self, state: StateInline) -> None:
        """Charges for lookahead, which runs no rule at a cached position."""
        _charge_steps(1)
        super().skipToken(state)


def _charge_block_step(state: StateBlock, start_line: int, _end_line: int, _silent: bool) -> bool:
    # At `maxNesting` the parser discards text. A list adds two levels at once.
    if state.level + 2 >= state.md.options["maxNesting"]:
        raise BudgetExceeded
    budget = _BUDGET.get()
    _charge_steps(1 + len(state.tokens) - budget.block_token_count)
    budget.block_token_count = len(state.tokens)
    _charge_scan(state.eMarks[start_line] - state.bMarks[start_line])
    return False


def _charge_inline_step(_state: StateInline, _silent: bool) -> bool:
    _charge_steps(1)
    return False


def _parse_link_destination(source: str, start: int, end: int) -> object:
    """A failed parse does not report where it stopped, so it is charged up to `end`."""
    destination = helpers.parseLinkDestination(source, start, end)
    _charge_scan((destination.pos if destination.ok else end) - start)
    return destination


def _charge_scan(character_count: int) -> None:
    _charge_steps(character_count / SCANNED_CHARACTERS_PER_STEP)


def _charge_steps(step_count: float) -> None:
    budget = _BUDGET.get()
    budget.remaining_steps -= step_count
    if budget.remaining_steps < 0:
        raise BudgetExceeded
