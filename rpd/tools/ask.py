"""The `ask_user` tool: end the turn with a question."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from rpd.loop.log import SessionLog
from rpd.loop.tools import Arguments, Outcome, Question, Tool, ToolContext
from rpd.store.seats import Seat
from rpd.tools.coercion import Name

ASK_USER_TOOL_NAME = "ask_user"

Choice = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class AskArguments(Arguments):
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    choices: tuple[Choice, ...] = Field((), max_length=12)
    player: SkipJsonSchema[Name] = ""


class TableAskArguments(AskArguments):
    """Lists `player` in the tool's definition, for a session with seats."""

    player: Name = ""


def create_ask_tool(find_seat: Callable[[SessionLog, str], Seat | None]) -> Tool[AskArguments]:
    """`find_seat` takes the value of `player`, and returns None if the session has no seats."""

    async def run_tool(arguments: AskArguments, context: ToolContext) -> Outcome:
        question = Question(arguments.question, arguments.choices)
        if arguments.player and (seat := find_seat(context.log, arguments.player)):
            question = Question(f"@{seat.speaker} {question.text}", question.choices, seat.id)
        return Outcome({"question": arguments.question, "choices": list(arguments.choices)}, question=question)

    return Tool(
        ASK_USER_TOOL_NAME,
        "Ask a question, with choices shown as buttons. Ends your turn; the answer may be anything.",
        AskArguments,
        run_tool,
        render=lambda _: "Asked. The next message is the answer.",
    )
