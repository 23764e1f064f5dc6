"""Validates a change of ruleset, and rejects `rp_state` changes to the facts that a sheet owns."""

from collections.abc import Sequence

from rpd.config.presets import Preset
from rpd.errors import Conflict, Invalid
from rpd.features.rules.core.storage import CREATURES, ENCOUNTERS
from rpd.features.rules.engine import RulesEngine
from rpd.features.rules.provider import validate_ruleset
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.names import normalize_name
from rpd.game.setting import RULESET, SETTING
from rpd.game.state.facts import DERIVED_STATE, STATE, Fact
from rpd.loop.records import Change, Records
from rpd.loop.tools import ToolContext
from rpd.sessions.change_listeners import ChangeListener
from rpd.store import sessions

_HIT_POINT_NAMES = frozenset({"hp", "hit points", "hitpoints", "hit_points", "health", "生命", "生命值", "血量"})
_MONEY_NAMES = frozenset({"gold", "gp", "silver", "sp", "copper", "cp", "coins", "money", "金币", "银币", "铜币"})
_ADVICE = frozendict(
    hit_points='hit points. Call resolve_actions with {"type": "damage" or "heal", "target", "amount"}',
    money='money. Call resolve_actions with {"type": "buy" or "sell"}, or update_sheet with gold',
    item='items. Call resolve_actions with {"type": "buy", "sell" or "use"}, or update_sheet',
    conditions='conditions. Call resolve_actions with {"type": "add_condition" or "remove_condition"}',
    initiative="the turn order. Call update_encounter",
    status="a foe's status. Call resolve_actions",
    party="party membership. Call update_sheet",
)


def create_ruleset_listener(engine: RulesEngine) -> ChangeListener:
    async def check_ruleset(context: ToolContext, changes: Sequence[Change]) -> list[Change]:
        old = context.records[SETTING].get(RULESET)
        new = context.records.apply_changes(changes)[SETTING].get(RULESET)
        if new == old:
            return []
        if new:
            row = await context.log.database.run_read(sessions.get_session_row, context.log.id)
            new = await validate_ruleset(engine, new, Preset.model_validate_json(row.preset))
        if new != old and context.records[CREATURES]:
            raise Conflict("ruleset_locked", f"This campaign has {old} sheets. Start a new one for another ruleset.")
        return [Change(SETTING, RULESET, new)]

    return ChangeListener(SETTING, check_ruleset)


async def _reject_owned_facts(context: ToolContext, changes: Sequence[Change]) -> list[Change]:
    records = context.records
    # A change of card relinks the facts that were stored before the sheet existed.
    if records[CREATURES] and all(change.collection != CHARACTERS for change in changes):
        roster = Roster.from_records(records[CHARACTERS])
        owner_ids = {roster.resolve_name(name)[0] for name in records[CREATURES]}
        for change in changes:
            if change.collection == STATE and (advice := _find_advice(records, change, owner_ids)):
                raise Invalid("owned_by_sheet", f"Nothing was changed: the ruleset keeps {advice}.")
    return []


def _find_advice(records: Records, change: Change, owner_ids: set[str]) -> str | None:
    """Return the call to use instead of `change`, or None if no sheet owns its fact."""
    derived = records[DERIVED_STATE].get(change.key)
    if not (record := derived or change.value):
        return None
    fact = Fact(**record)
    if fact.what == "initiative":
        return _ADVICE["initiative"] if records[ENCOUNTERS] else None
    if not (derived or fact.character_id in owner_ids):
        return None
    if fact.what == "counter":
        name = normalize_name(fact.name)
        return _ADVICE["hit_points"] if name in _HIT_POINT_NAMES else _ADVICE["money"] if name in _MONEY_NAMES else None
    return _ADVICE[fact.what] if derived or fact.what in ("item", "conditions") else None


OWNERSHIP_LISTENER = ChangeListener(STATE, _reject_owned_facts)
