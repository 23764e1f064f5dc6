"""The `rp_state` tool: the scene, the party, counters, items and flags."""

from rpd.errors import Invalid
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.results import StateChange
from rpd.game.state import facts
from rpd.game.state.editing import HiddenUpdate, StateEditor
from rpd.game.state.facts import SCENE_TEXT_KINDS, Fact, FactKind, GameState
from rpd.game.state.rendering import HIDDEN_SUFFIX, format_bounds, format_value, render_state_sections
from rpd.game.state.views import build_full_view, build_public_view, diff_states
from rpd.loop.records import Records, build_changes
from rpd.loop.tools import Actor, Outcome, PlayerPermit, Tool, ToolContext, ToolValue
from rpd.store.seats import Seat
from rpd.text import truncate_text
from rpd.tools.pagination import PAGE_TOKENS, add_page_number, render_page_text
from rpd.tools.state_arguments import LEAN_SPEC, CharacterReference, StateArguments
from rpd.tools.state_privacy import apply_privacy
from rpd.tools.state_rows import apply_counter, apply_row, apply_value

MAX_ECHO_TOKENS = 20
"""Limit on each text in a result. The model has just sent the text, so a prefix is enough."""


def build_game_state(records: Records) -> GameState:
    return GameState.from_records(_merge_fact_records(records), Roster.from_records(records[CHARACTERS]))


def _merge_fact_records(records: Records) -> facts.StateRecords:
    return {**records[facts.STATE], **records[facts.DERIVED_STATE]}


async def _run_tool(arguments: StateArguments, context: ToolContext) -> Outcome:
    before = build_game_state(context.records)
    if context.is_player:
        return Outcome(build_public_view(before))
    editor = StateEditor(before)
    _apply_arguments(editor, arguments, context.actor)
    after = editor.build_state()
    changed = diff_states(before, after)
    if arguments.action == "set":
        changes = build_changes(facts.STATE, after.diff_records(_build_baseline(context.records, before)))
        outcome = Outcome({"changed": changed, "notes": editor.notes}, changes)
        return apply_privacy(outcome, context, arguments.reveal)
    if arguments.reveal or any(change["new"] is not None for change in changed):
        raise Invalid("invalid_arguments", '"get" changes nothing. Call again with action "set".')
    return Outcome(add_page_number(build_full_view(before), arguments.page))


def _build_baseline(records: Records, state: GameState) -> facts.StateRecords:
    """Return the stored facts, and the derived facts as `state` has them, so that only an edit of one is a change."""
    derived = GameState.from_records(records[facts.DERIVED_STATE], state.roster).facts
    return {**records[facts.STATE], **{key: state.facts[key].to_record() for key in derived}}


def _permit_plain_read(_seat: Seat, arguments: StateArguments) -> PlayerPermit | None:
    return PlayerPermit() if arguments.action == "get" and arguments.model_fields_set <= {"action"} else None


def _apply_arguments(editor: StateEditor, arguments: StateArguments, actor: Actor) -> None:
    hidden = arguments.resolve_hidden()
    for kind in SCENE_TEXT_KINDS:
        if (text := getattr(arguments, kind)) is not None:
            apply_value(editor, Fact(kind, text), hidden)
    _set_character_list(editor, "present", arguments.present, hidden)
    _set_character_list(editor, "initiative", arguments.initiative, hidden)
    if arguments.clues is not None:
        clues = [(Fact("clue", name=clue.name), clue.resolve_hidden()) for clue in arguments.clues]
        editor.replace_list(Fact("clue"), clues, hidden)
    for clue in arguments.add_clues:
        editor.put_fact(Fact("clue", name=clue.name), clue.resolve_hidden(hidden))
    for name, value in arguments.flags.items():
        apply_value(editor, Fact("flag", "" if value is None else value, name), hidden)
    for row in arguments.party:
        apply_row(editor, row, row.resolve_hidden(hidden), actor, in_party=True)
    for row in arguments.others:
        apply_row(editor, row, row.resolve_hidden(hidden), actor, in_party=False)
    for counter in arguments.counters:
        apply_counter(editor, counter, counter.character, counter.resolve_hidden(hidden))
    for transfer in arguments.items:
        editor.move_item(
            transfer.name, transfer.quantity, transfer.giver, transfer.taker, transfer.resolve_hidden(hidden)
        )


def _set_character_list(
    editor: StateEditor, kind: FactKind, people: list[CharacterReference] | None, hidden: HiddenUpdate
) -> None:
    if people is not None:
        entries = [
            (
                editor.build_fact(kind, position if kind == "initiative" else True, owner_name=person.name),
                person.resolve_hidden(),
            )
            for position, person in enumerate(people, 1)
        ]
        editor.replace_list(Fact(kind), entries, hidden)


def _render_result(value: ToolValue) -> str:
    if "changed" in value:
        changed = truncate_text("\n".join(map(describe_change, value["changed"])), PAGE_TOKENS, "… (and more)")
        return "\n".join([changed or "Nothing changed.", *value["notes"]])
    sections = render_state_sections(Fact(**record) for record in value["facts"])
    return render_page_text("\n\n".join(f"[{part.title}]\n{part.text}" for part in sections) or "Nothing yet.", value)


def describe_change(change: StateChange) -> str:
    kind, old, new = change["what"], change["old"], change["new"]
    name = truncate_text(change["name"], MAX_ECHO_TOKENS)
    subject = " ".join(filter(None, [change["whose"], kind if kind not in ("item", "counter") else "", name]))
    if kind == "item":
        effect = f"{old or 0} → {new or 0}"
    elif new is None:
        effect = "removed"
    elif kind == "counter":
        effect = f"{'' if old is None else f'{old} → '}{new}{format_bounds(change['min'], change['max'])}"
    elif kind in ("present", "party", "clue"):
        effect = "yes"
    else:
        effect = truncate_text(format_value(new), MAX_ECHO_TOKENS)
    return f"{subject}: {effect}{HIDDEN_SUFFIX if change['hidden'] else ''}"


STATE_TOOL = Tool(
    "rp_state",
    'Game state. set changes only what you name; rows merge. A list replaces, "" clears.',
    StateArguments,
    _run_tool,
    _render_result,
    player_policy=_permit_plain_read,
    is_read_only=lambda arguments: arguments.action == "get",
    lean_spec=LEAN_SPEC,
)
