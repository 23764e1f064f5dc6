"""The cards that the panel's Party section shows for characters with a sheet."""

from contextlib import suppress

from rpd.errors import RpdError
from rpd.features.rules.core.storage import CREATURES, SHEETS
from rpd.features.rules.engine import RulesEngine
from rpd.game.characters import CHARACTERS, Roster
from rpd.web.i18n import get_request_translator
from rpd.web.pages.panel.section import SectionContext, SectionValues, TemplateValues
lazy from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.web.sheet_views import build_sheet_view


async def load_member_cards(context: SectionContext) -> TemplateValues:
    records, t = context.records, get_request_translator(context.request)
    roster = Roster.from_records(records[CHARACTERS])

    def build_cards(state: GameState) -> TemplateValues:
        party = state.list_party()
        return {roster.resolve_name(member.name)[0]: build_sheet_view(state, member, t) for member in party}

    if records[CREATURES] and not context.query.part:
        with suppress(RpdError):  # While the ruleset's file is missing or malformed, the section shows the facts.
            engine = context.session.services.get_singleton(RulesEngine)
            return {"member_cards": await engine.read_state(records, build_cards)}
    return {}


PARTY_CARDS = SectionValues("party", load_member_cards, watches=(CREATURES, SHEETS))
