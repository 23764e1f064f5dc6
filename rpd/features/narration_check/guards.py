"""Refuses a second roll for one attempt, and a loop of identical calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from rpd.features.narration_check.context import index_creatures, list_recent_entries, read_turn_results
from rpd.features.narration_check.language import extract_keywords, matches_filter, normalize_text
from rpd.game.names import normalize_name
from rpd.loop.events import Catch, CatchEvent, ToolAnswered
from rpd.loop.hooks import ALLOW, Guard, Offer, Step, StepHook, StepRejected, ToolUse, Verdict
from rpd.loop.model import AssistantMessage, ToolMessage
from rpd.loop.session_state import SessionState, parse_call_arguments
from rpd.loop.tools import render_json
from rpd.text import truncate_text
from rpd.tools.roll_tools import is_roll

MAX_IDENTICAL_CALLS = 2
MAX_SERIES_ROLLS = 8
MAX_QUOTED_TOKENS = 80
ROLL_TOOLS = ("rp_random", "ask_roll")
LOOP_REASON = "This is the third identical call in a row. Do not repeat it: use the results that you have, and answer."
REROLL_REASON = (
    "This attempt has already been rolled, and its result stands. Narrate that result. "
    "Only a different attempt gets another roll. Give it its own reason, with the name of the creature that rolls."
)


@dataclass(frozen=True)
class TurnCall:
    id: str
    tool: str
    arguments: Mapping[str, Any]
    response_seq: int


def create_call_guard(name: str, get_mode: Callable[[], str]) -> Guard:
    async def check_call(use: ToolUse) -> Verdict:
        if get_mode() == "off" or not (catch := await _find_catch(use)):
            return ALLOW
        is_enforced = get_mode() == "on"
        await use.step.log.append_events(CatchEvent(name, catch, "refused" if is_enforced else "reported"))
        return Verdict("deny", catch.explanation) if is_enforced else ALLOW

    return Guard("repeated-calls", check_call, fails_open=True)


def create_loop_hook() -> StepHook:
    async def stop_loop(step: Step) -> Offer:
        """End the turn if the model repeated a call after its refusal."""
        refusals, calls = 0, 0
        for message in (entry.message for entry in reversed(list_recent_entries(step.thread))):
            if isinstance(message, AssistantMessage):
                refusals, calls = refusals + bool(calls), 0
            elif isinstance(message, ToolMessage):
                if LOOP_REASON not in message.text:
                    break
                calls += 1
        if refusals > 1:
            raise StepRejected("step_limit", "The model kept repeating one tool call after it was refused.")
        return Offer()

    return StepHook("repeated-calls-limit", stop_loop, every_step=True)


async def _find_catch(use: ToolUse) -> Catch | None:
    calls = _list_calls_up_to(use.step.thread, use.call_id)
    if len(calls) < 2:
        return None
    *earlier_calls, call = calls
    identical_calls = list(
        takewhile(lambda other: (other.tool, other.arguments) == (call.tool, call.arguments), reversed(earlier_calls))
    )
    same_attempts = [other for other in earlier_calls if _is_same_attempt(other, call, other is earlier_calls[-1])]
    if len(identical_calls) < MAX_IDENTICAL_CALLS and not same_attempts:
        return None
    if same_attempts and _is_group_check(use.step.thread, same_attempts, call):
        return None
    answers = [result for result in await read_turn_results(use.step.log) if isinstance(result, ToolAnswered)]
    # Some servers reuse call ids, so results are matched by position.
    model_answers = [answer for answer in answers if answer.sender is None]
    values = dict(
        zip(map(id, reversed(earlier_calls)), (answer.value for answer in reversed(model_answers)), strict=False)
    )
    text = truncate_text(f"{call.tool} {render_json(dict(call.arguments))}", MAX_QUOTED_TOKENS)
    if len(identical_calls) >= MAX_IDENTICAL_CALLS and not _is_series(identical_calls, call, values):
        return Catch("call_loop", text, LOOP_REASON)
    if any(_is_reroll(other, values.get(id(other)), call) for other in same_attempts):
        return Catch("reroll", text, REROLL_REASON)
    return None


def _list_calls_up_to(state: SessionState, call_id: str) -> list[TurnCall]:
    """Return the model's calls in this turn, ending with `call_id`. Empty for a call that a user attached."""
    calls = [
        TurnCall(call.id, call.name, parse_call_arguments(call) or {}, entry.seq)
        for entry in list_recent_entries(state)
        if isinstance(entry.message, AssistantMessage)
        for call in entry.message.calls
    ]
    while calls and calls[-1].id != call_id:
        calls.pop()
    return calls


def _is_series(identical_calls: list[TurnCall], call: TurnCall, values: Mapping[int, Any]) -> bool:
    """Return whether identical calls are separate events: rolls requested together, or legal actions in a fight."""
    value = values.get(id(identical_calls[0]))
    if is_roll(call.tool, value):
        is_attack = matches_filter("attack_reason", str(call.arguments.get("reason", "")))
        is_same_response = all(other.response_seq == call.response_seq for other in identical_calls)
        return (is_same_response or is_attack) and len(identical_calls) < MAX_SERIES_ROLLS
    return bool(value and value.get("round"))


def _is_group_check(state: SessionState, same_attempts: list[TurnCall], call: TurnCall) -> bool:
    """Return whether `call` may be another party member's roll: it has the same target, and names no creature."""
    if call.tool != "rp_random" or any(
        other.arguments["target"] != call.arguments.get("target") for other in same_attempts
    ):
        return False
    index, reason = index_creatures(state.records, ()), normalize_text(str(call.arguments.get("reason") or ""))
    return (
        len(same_attempts) < sum(bool(member.name) for member in index.party) and index.replace_names(reason) == reason
    )


def _is_same_attempt(earlier: TurnCall, call: TurnCall, is_adjacent: bool) -> bool:
    if earlier.tool != call.tool:
        return False
    if call.tool not in ROLL_TOOLS:
        checks = _list_engine_checks(call)
        return is_adjacent and bool(checks) and checks == _list_engine_checks(earlier)
    old, new = earlier.arguments, call.arguments
    if old.get("target") is None or _normalize_field(old, "player") != _normalize_field(new, "player"):
        return False
    old_reason, new_reason = (extract_keywords(str(arguments.get("reason") or "")) for arguments in (old, new))
    return old_reason == new_reason and (
        bool(old_reason)
        or all(_normalize_field(old, name) == _normalize_field(new, name) for name in ("dice", "skill"))
    )


def _normalize_field(arguments: Mapping[str, Any], name: str) -> str:
    return normalize_name(str(arguments.get(name) or ""))


def _is_reroll(earlier: TurnCall, value: Mapping[str, Any] | None, call: TurnCall) -> bool:
    if not value:
        return False
    has_seen_result = earlier.response_seq != call.response_seq
    if call.tool not in ROLL_TOOLS:
        facts = (fact for result in value.get("results", ()) for fact in result["facts"])
        return has_seen_result and any(fact.get("success") is False for fact in facts)
    old_target, new_target = value.get("target"), call.arguments.get("target")
    is_easier = False
    if isinstance(old_target, int | float) and isinstance(new_target, int | float):
        is_easier = new_target > old_target if value.get("under") else new_target < old_target
    reason = str(call.arguments.get("reason") or "")
    if reason and not matches_filter("attack_reason", reason):
        return has_seen_result or is_easier
    # Several attacks may share a reason, and rolls without one may be unrelated.
    return is_easier and value.get("success") is False and (has_seen_result or bool(reason))


def _list_engine_checks(call: TurnCall) -> list[tuple[Any, ...]]:
    """Return the actor and skill of each action, if `call` consists of a ruleset's checks alone."""
    actions = call.arguments.get("actions")
    if not isinstance(actions, list) or not all(isinstance(a, dict) and a.get("type") == "check" for a in actions):
        return []
    return [
        tuple(action.get(name) for name in ("actor", "skill", "ability", "target", "options")) for action in actions
    ]
