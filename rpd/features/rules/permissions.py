"""What a player may do, as opposed to the DM and the host. Every list is an allowlist."""

from collections.abc import Sequence

from rpd.errors import Forbidden
from rpd.features.rules.arguments import UpdateSheetArguments
from rpd.features.rules.core.actions import Action
from rpd.game.names import normalize_name
from rpd.loop.tools import PlayerPermit, render_json
from rpd.store.seats import Seat
lazy from rpd.features.rules.core.errors import IllegalAction
lazy from rpd.features.rules.core.records import Creature
lazy from rpd.features.rules.core.state import GameState

_ACTION_TYPES = frozenset(
    {"attack", "cast", "use", "check", "save", "move", "end_turn", "rest", "buy", "sell", "push", "spend"}
    | {"dash", "disengage", "dodge", "escape", "grapple", "help", "hide", "shove", "stabilize", "stand"}
)
_COMMON_FIELDS = frozenset(
    {"type", "actor", "target", "targets", "skill", "ability", "weapon", "spell", "level", "feature", "item"}
    | {"quantity", "zone", "kind", "options"}
)
_FIELDS_BY_TYPE = frozendict(
    cast={"damage_type", "condition"}, use={"damage_type", "condition", "amount"}, spend={"amount"}, rest={"amount"}
)
"""The fields that select among the effects of a spell or a feature, or how much of a resource to spend."""
_OPTIONS = frozenset(
    {"choice", "form", "levels", "nonlethal", "ritual", "spend"}
    | {"feature", "features", "metamagic", "divine_smite", "smite", "reckless"}
)
_SHEET_FIELDS = frozenset(
    {"character", "reactions", "choices", "choose_defaults", "improvement"}
    | {"equip", "unequip", "attuned", "prepared_spells"}
)


def restrict_actions(actions: Sequence[Action], character: str) -> list[Action]:
    """Return `actions` with `character` as their actor. Raises `Forbidden` for anything that the DM decides."""
    for index, action in enumerate(actions, 1):
        action_type = normalize_name(action.type)
        if action_type not in _ACTION_TYPES:
            allowed = ", ".join(sorted(_ACTION_TYPES))
            raise Forbidden("dm_only", f"A player cannot send the type {action.type!r}. Legal options: {allowed}.")
        if action.actor and normalize_name(action.actor) != normalize_name(character):
            raise Forbidden("not_your_character", f"You can act only for {character}.")
        fields = (
            action.model_dump(exclude_defaults=True).keys() - _COMMON_FIELDS - _FIELDS_BY_TYPE.get(action_type, set())
        )
        fields |= {f"options.{name}" for name in action.options.keys() - _OPTIONS}
        if action.skill and action.ability:
            fields.add("the ability of a skill")
        if fields:
            raise Forbidden("dm_only", f"Only the DM can set {', '.join(sorted(fields))}.")
        if action_type == "end_turn" and index < len(actions):
            raise IllegalAction("invalid_actions", "end_turn must be the last action.")
    return [action.model_copy(update={"actor": character}) for action in actions]


def require_player_turn(state: GameState, creature: Creature, actions: Sequence[Action]) -> None:
    if not creature.is_player:
        raise Forbidden("not_your_character", f"{creature.name} is not a player character.")
    if state.encounter is None or state.is_turn_of(creature):
        return
    reactions = {
        _identify_action(legal.action)
        for legal in state.ruleset.list_legal_actions(state, creature)
        if "reaction" in legal.cost
    }
    if not reactions.issuperset(map(_identify_action, actions)):
        raise IllegalAction("not_your_turn", f"It is the turn of {state.encounter.current}, not of {creature.name}.")


def permit_sheet_update(seat: Seat, arguments: UpdateSheetArguments) -> PlayerPermit:
    character, fields = seat.character_name, arguments.dump_fields()
    if normalize_name(arguments.character) != normalize_name(character):
        raise Forbidden("not_your_character", f"You can update only the sheet of {character}.")
    if denied := fields.keys() - _SHEET_FIELDS:
        allowed = ", ".join(sorted(_SHEET_FIELDS - {"character"}))
        raise Forbidden("dm_only", f"Only the DM can set {', '.join(sorted(denied))}. A player can set {allowed}.")
    return PlayerPermit(render_json(fields))


def _identify_action(action: Action) -> tuple[str, str]:
    return normalize_name(action.type), normalize_name(action.spell or action.feature or "")
