"""The `rp_session` tool: a campaign's world, notes, macros and pinned facts."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Invalid, TooLarge
from rpd.game.macros import MACROS, MAX_MACROS, MAX_VALUE_LENGTH, parse_macro_name
from rpd.game.names import derive_id
from rpd.game.setting import (
    MAX_PIN_LENGTH,
    MAX_PINS,
    MAX_TEXT_LENGTH,
    PINS,
    RULESET,
    SETTING,
    SETTING_HEADINGS,
    resolve_pin_id,
)
from rpd.loop.records import Change, Records
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.tools.coercion import Name, limit_text_length
from rpd.tools.pagination import add_page_number, render_page_text

SettingText = Annotated[str, limit_text_length(MAX_TEXT_LENGTH)]
Pin = Annotated[str, limit_text_length(MAX_PIN_LENGTH)]
LIMITS = {MACROS: MAX_MACROS, PINS: MAX_PINS}


class SessionArguments(Arguments):
    actions_by_field = frozendict.fromkeys(
        ("world", "prompt_prefix", "campaign_name", "dm_prompt", "ruleset", "macro_value", "pin", "unpin"), "set"
    )

    action: Literal["get", "set", "clear"]
    world: SettingText | None = None
    prompt_prefix: SettingText | None = None
    campaign_name: Name | None = None
    dm_prompt: SettingText | None = Field(None, description="DM notes")
    ruleset: SkipJsonSchema[Name | None] = None
    """The skill of each game system names its ruleset, so a request does not list this parameter."""
    macro_name: Name = ""
    macro_value: Annotated[str, limit_text_length(MAX_VALUE_LENGTH)] | None = None
    pin: Pin = Field("", description="A fact never to forget")
    unpin: Pin = ""
    page: int = Field(1, ge=1)


async def _run_tool(arguments: SessionArguments, context: ToolContext) -> Outcome:
    records = context.records
    if arguments.action == "get":
        return Outcome(add_page_number(_build_view(records), arguments.page))
    changes = (
        _build_set_changes(arguments, records)
        if arguments.action == "set"
        else _build_clear_changes(arguments, records)
    )
    changes = records.minimize_changes(changes)
    after = records.apply_changes(changes)
    for collection, limit in LIMITS.items():
        if len(after[collection]) > max(limit, len(records[collection])):
            raise TooLarge(f"too_many_{collection}", f"The limit is {limit} {collection}. Remove one first.")
    return Outcome({"changed": [_format_change_name(change) for change in changes]}, changes)


def _build_set_changes(arguments: SessionArguments, records: Records) -> list[Change]:
    changes = [Change(SETTING, field, text or None) for field, text in _get_provided_texts(arguments).items()]
    if arguments.macro_name or arguments.macro_value:
        if not arguments.macro_name or arguments.macro_value is None:
            raise Invalid("invalid_arguments", 'Give macro_name with macro_value. A value of "" removes it.')
        changes.append(Change(MACROS, parse_macro_name(arguments.macro_name), arguments.macro_value or None))
    pinned = {derive_id(arguments.pin): arguments.pin} if arguments.pin else {}
    unpinned = {resolve_pin_id(records[PINS], arguments.unpin): None} if arguments.unpin else {}
    return changes + [Change(PINS, id, fact) for id, fact in {**unpinned, **pinned}.items()]


def _build_clear_changes(arguments: SessionArguments, records: Records) -> list[Change]:
    """Clear the fields named in `arguments`, or all `SETTING_HEADINGS` fields if it names none."""
    changes = [Change(SETTING, field) for field in _get_provided_texts(arguments)]
    if arguments.macro_name:
        changes.append(Change(MACROS, parse_macro_name(arguments.macro_name)))
    if fact := arguments.unpin or arguments.pin:
        changes.append(Change(PINS, resolve_pin_id(records[PINS], fact)))
    return changes or [Change(SETTING, field) for field in SETTING_HEADINGS]


def _get_provided_texts(arguments: SessionArguments) -> dict[str, str]:
    return arguments.model_dump(include={*SETTING_HEADINGS, RULESET}, exclude_none=True)


def _format_change_name(change: Change) -> str:
    if change.collection == PINS:
        return "pin" if change.value else "unpin"
    return change.key if change.collection == SETTING else "{{" + change.key + "}}"


def _build_view(records: Records) -> ToolValue:
    texts = {field: records[SETTING].get(field, "") for field in SETTING_HEADINGS}
    if ruleset := records[SETTING].get(RULESET):
        texts[RULESET] = ruleset
    return texts | {"macros": dict(records[MACROS]), "pins": list(records[PINS].values())}


def _render_result(value: ToolValue) -> str:
    if "changed" in value:
        note = " The ruleset's tools change from the next turn." if RULESET in value["changed"] else ""
        return f"Changed: {', '.join(value['changed']) or 'nothing'}.{note}"
    lines = ["{{" + name + "}} = " + text for name, text in value["macros"].items()]
    lines += [f"pinned: {fact}" for fact in value["pins"]]
    lines += [f"{field}: {value[field]}" for field in (RULESET, *SETTING_HEADINGS) if value.get(field)]
    return render_page_text("\n".join(lines) or "Nothing is set.", value)


SESSION_TOOL = Tool(
    "rp_session",
    "The campaign's setting. set replaces only the fields you name.",
    SessionArguments,
    _run_tool,
    _render_result,
)
