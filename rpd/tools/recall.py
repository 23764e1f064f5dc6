"""The `recall` tool: search all messages on the current branch."""

from dataclasses import asdict

from pydantic import Field

from rpd.loop.recall.passages import estimate_char_count
from rpd.loop.recall.search import Passage, Recall
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue

DEFAULT_CHARS = 2000
# A result for the model is capped at the context window divided by this, whatever `chars` is.
CONTEXT_WINDOW_DIVISOR = 8


class RecallArguments(Arguments):
    q: str = Field(description="Names and key words")
    chars: int = Field(DEFAULT_CHARS, ge=1)


def create_recall_tool(recall: Recall) -> Tool[RecallArguments]:
    async def run_tool(arguments: RecallArguments, context: ToolContext) -> Outcome:
        max_chars, prefix = arguments.chars, context.log.state.frame
        if context.actor == "model" and prefix:
            max_chars = min(max_chars, estimate_char_count(prefix.window // CONTEXT_WINDOW_DIVISOR, arguments.q))
        passages = await recall.search_passages(context.log, arguments.q, max_chars)
        return Outcome({"results": [asdict(passage) for passage in passages]})

    return Tool(
        "recall",
        "Search everything said earlier, including turns no longer shown.",
        RecallArguments,
        run_tool,
        _render_result,
    )


def _render_result(value: ToolValue) -> str:
    lines = [Passage(**result).format_citation() for result in value["results"]]
    return "\n".join(lines) or "Nothing was found. Try other words for it, or a name."
