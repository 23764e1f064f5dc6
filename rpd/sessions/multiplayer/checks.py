"""The roll that the DM requests from a player, and its amendment while it is pending."""

import re
from typing import Any

from pydantic import Field

from rpd.errors import Invalid
from rpd.game import dice
from rpd.game.setting import RULESET, SETTING
from rpd.loop.events import InputRequestedEvent
from rpd.loop.input_requests import wait_for_input, was_input_requested
from rpd.loop.log import SessionLog
from rpd.loop.records import Records
from rpd.loop.tools import Arguments
from rpd.sessions.multiplayer.table import CHECK_TOPIC
from rpd.sessions.sheet_rolls import resolve_notation
from rpd.store.seats import Seat, TableRules
from rpd.tools.random import Number, Phrase
lazy from rpd.sessions.services import Services

AMENDMENT = "amendment"
"""The key of an answer that replaces fields of the check, instead of rolling it."""

type Check = dict[str, Any]
"""The arguments of `rp_random`."""

_D20 = re.compile(r"\b(?:1?d20|(?P<disadvantage>2d20kl1?))(?![\w!])", re.IGNORECASE)


class CheckArguments(Arguments):
    player: Phrase
    dice: str = Field("", description="Such as d20+3")
    skill: Phrase = Field("", description="Instead of dice, from their sheet")
    reason: Phrase = ""
    target: Number | None = Field(None, description="Total to meet or beat")
    under: bool = Field(False, description="Succeed at or below target")


class CheckAmendment(Arguments):
    """Omitted fields are unchanged."""

    advantage: bool = False
    dice: str | None = None
    target: Number | None = None

    def compute_fields(self, current_notation: str) -> Check:
        notation = self.dice or current_notation
        if self.advantage:
            notation, count = _D20.subn(lambda match: "d20" if match["disadvantage"] else "2d20kh1", notation, count=1)
            if not count:
                raise Invalid("invalid_amendment", f"advantage needs a single d20, and the roll is {notation}.")
        dice.parse_expression(notation)
        return {"dice": notation} | self.model_dump(include={"target"}, exclude_none=True)


async def build_check(services: Services, arguments: CheckArguments, seat: Seat, records: Records) -> Check:
    uses_skill = bool(arguments.skill) and RULESET in records[SETTING]
    if not (uses_skill or arguments.dice):
        raise Invalid("invalid_arguments", "Give dice, such as d20+3. skill replaces it only with a ruleset.")
    requested = arguments.skill if uses_skill else arguments.dice
    notation, _ = await resolve_notation(services, requested, seat.character_name, records)
    reason = arguments.reason or arguments.skill
    return {"dice": notation, "reason": reason, "target": arguments.target, "under": arguments.under}


def apply_amendments(log: SessionLog, call_id: str, check: Check) -> tuple[Check, str]:
    """Return `check` with the logged amendments, and the id of the input request for that version."""
    request_id, count = call_id, 0
    while AMENDMENT in (answer := log.state.answers.get(InputRequestedEvent(request_id, CHECK_TOPIC, {}).key) or {}):
        count += 1
        check, request_id = check | answer[AMENDMENT], f"{call_id}/{count}"
    return check, request_id


async def wait_for_roll(log: SessionLog, call_id: str, seat: Seat, check: Check, rules: TableRules) -> None:
    while True:
        amended, request_id = apply_amendments(log, call_id, check)
        request = InputRequestedEvent(request_id, CHECK_TOPIC, {"seat": seat.id, "name": seat.speaker, **amended})
        if seat.away and not was_input_requested(log, request):
            return
        if AMENDMENT not in (await wait_for_input(log, request, (rules.rounds and rules.round_seconds) or None) or {}):
            return
