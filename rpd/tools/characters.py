"""The `rp_character` tool: the cards of a campaign's characters."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Invalid
from rpd.game.characters import CHARACTERS, FIELD_LABELS, MAX_ALIASES, MAX_FIELD_LENGTH, Character, Roster
from rpd.game.state.facts import STATE, GameState
from rpd.loop.records import Change, Records, build_changes
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.tools.coercion import Name, coerce_to_list, coerce_to_text, limit_text_length
from rpd.tools.pagination import add_page_number, render_page_text

CardText = Annotated[str, limit_text_length(MAX_FIELD_LENGTH), BeforeValidator(coerce_to_text)]
EDITABLE_FIELDS = {*FIELD_LABELS, "aliases", "always", "player"}
LISTED_FIELDS = ("id", "name", "aliases", "always", "player")


class CharacterArguments(Arguments):
    actions_by_field = frozendict.fromkeys((*EDITABLE_FIELDS, "new_name"), "set")

    action: Literal["list", "get", "set", "remove"]
    id: SkipJsonSchema[Name] = ""
    name: Name = ""
    new_name: Name = ""
    aliases: Annotated[list[Name], Field(max_length=MAX_ALIASES), coerce_to_list()] = Field([])
    description: CardText = ""
    appearance: CardText = ""
    personality: CardText = ""
    speech: CardText = ""
    behavior: CardText = ""
    relations: CardText = ""
    first_mes: CardText = ""
    mes_example: CardText = ""
    always: bool = Field(False, description="Always on stage")
    player: bool = False
    page: int = Field(1, ge=1)


def build_character_changes(records: Records, character_id: str, record: Mapping[str, Any] | None) -> list[Change]:
    """Return changes that save `record`, or delete the card if it is None, and relink the character's state."""
    card_change = Change(CHARACTERS, character_id, record)
    if not records[STATE]:
        return [card_change]
    stored_state = GameState.from_records(records[STATE], Roster.from_records(records[CHARACTERS]))
    state = stored_state.apply_roster(Roster(records.apply_changes([card_change])[CHARACTERS]))
    return [card_change, *build_changes(STATE, state.diff_records(records[STATE]))]


async def _run_tool(arguments: CharacterArguments, context: ToolContext) -> Outcome:
    roster = Roster.from_records(context.records[CHARACTERS])
    if arguments.action == "list":
        rows = [{field: getattr(character, field) for field in LISTED_FIELDS} for character in roster.by_id.values()]
        return Outcome(add_page_number({"characters": rows}, arguments.page))
    if not (arguments.id or arguments.name):
        raise Invalid("invalid_arguments", f'"{arguments.action}" needs the character\'s name or alias.')
    if arguments.action == "set":
        return _set_character(arguments, roster, context.records)
    character = roster.get_character(arguments.id or arguments.name)
    if arguments.action == "get":
        return Outcome(add_page_number(asdict(character), arguments.page))
    removal = build_character_changes(context.records, character.id, None)
    return Outcome({"id": character.id, "removed": character.name}, removal)


def _set_character(arguments: CharacterArguments, roster: Roster, records: Records) -> Outcome:
    edits = arguments.model_dump(include=EDITABLE_FIELDS, exclude_unset=True)
    id_or_name = roster.get_character(arguments.id).id if arguments.id else arguments.name
    if new_name := arguments.new_name or (arguments.id and arguments.name):
        edits["name"] = new_name
    id, record = roster.apply_edits(id_or_name, edits)
    old = records[CHARACTERS].get(id, {})
    changed = [field for field in {**old, **record} if old.get(field) != record.get(field)]
    value = {"id": id, "name": record["name"], "created": not old, "changed": changed}
    return Outcome(value, build_character_changes(records, id, record))


def _render_result(value: ToolValue) -> str:
    match value:
        case {"removed": name}:
            return f"Removed the card of {name}."
        case {"created": True}:
            return f"Created {value['name']}."
        case {"changed": changed}:
            return f"Updated {value['name']}: {', '.join(changed) or 'nothing changed'}."
        case {"characters": rows}:
            return render_page_text("\n".join(Character(**row).label for row in rows) or "There are none.", value)
    character = Character.from_record(value["id"], value)
    return render_page_text(f"{character.name}\n{character.card}", value)


CHARACTER_TOOL = Tool(
    "rp_character",
    "Character cards, by name or alias. set creates, or changes the fields you name. Nicknames are aliases.",
    CharacterArguments,
    _run_tool,
    _render_result,
)
