"""The view of the operation that reveals a dice secret."""

from typing import TypedDict

from rpd.features.dice_audit.revealing import REVEAL_TOOL_NAME
from rpd.sessions.display_blocks import NoteBlock
from rpd.sessions.tool_views import ToolView


class RevealResult(TypedDict):
    """The hashes of the revealed secret and of the secret that replaced it."""

    revealed: str
    hash: str


def project_reveal(result: RevealResult, _seat: str) -> RevealResult:
    return {"revealed": result["revealed"], "hash": result["hash"]}


REVEAL_VIEW = ToolView(REVEAL_TOOL_NAME, project_reveal, lambda _result: [NoteBlock("play.aside.dice_revealed")])
