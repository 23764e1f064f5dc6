"""The model ids that a client can select: a preset, a campaign, or the utility model for side requests."""

import asyncio
from dataclasses import dataclass

from rpd.errors import NotFound
from rpd.store import chat_exchanges
from rpd.store.sessions import SessionRow
from rpd.transports.openai.caller import ChatCaller

CAMPAIGN_PREFIX = "campaign:"
MAX_LISTED_CAMPAIGNS = 500


@dataclass(frozen=True)
class ModelOption:
    id: str
    name: str
    created: int = 0
    session: str | None = None


UTILITY_OPTION = ModelOption("rpd:utility", "Titles and other side requests (no game)")


async def list_model_options(caller: ChatCaller) -> list[ModelOption]:
    database = caller.daemon.services.database
    rows = await database.run_read(
        chat_exchanges.list_recent_sessions, caller.session_filter, MAX_LISTED_CAMPAIGNS, archived=False
    )
    return [*await _list_preset_options(caller), *map(_build_campaign_option, rows), UTILITY_OPTION]


async def get_model_option(caller: ChatCaller, model: str) -> ModelOption:
    if model.startswith(CAMPAIGN_PREFIX):
        session_filter = chat_exchanges.restrict_to_session(caller.session_filter, model.removeprefix(CAMPAIGN_PREFIX))
        rows = await caller.daemon.services.database.run_read(
            chat_exchanges.list_recent_sessions, session_filter, 1, archived=True
        )
        options = list(map(_build_campaign_option, rows))
    else:
        options = [*await _list_preset_options(caller), UTILITY_OPTION]
    for option in options:
        if option.id == model:
            return option
    raise NotFound("model_not_found", "There is no such preset or campaign. GET /v1/models lists them.")


async def _list_preset_options(caller: ChatCaller) -> list[ModelOption]:
    return [
        ModelOption(option_id, option_id)
        for option_id in await asyncio.to_thread(caller.daemon.services.presets.list_ids)
    ]


def _build_campaign_option(row: SessionRow) -> ModelOption:
    option_id = CAMPAIGN_PREFIX + row.id
    return ModelOption(option_id, row.title or row.caption or option_id, int(row.created_at), row.id)
