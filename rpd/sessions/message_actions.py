"""Attaches a user's actions to their message, as a call that runs when the turn is claimed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rpd.errors import RpdError
from rpd.loop.events import MessageEvent
from rpd.loop.tools import ToolContext
from rpd.sessions.multiplayer.player_actions import limit_free_action
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.multiplayer.visibility import prefix_client_id
from rpd.sessions.rules_provider import RulesProvider
from rpd.store import inbox
lazy from rpd.sessions.session import Session


async def attach_actions(
    session: Session, viewer: Viewer, message: MessageEvent, actions: Sequence[Mapping[str, Any]]
) -> MessageEvent:
    """Raise `RpdError` if `viewer` may not send `actions`, or if they are already known to be illegal."""
    provider, log = session.services.registry.get_extension(RulesProvider), session.log
    context = ToolContext(log, "person", session.table.find_seat(viewer), not viewer.is_host)
    call, description = provider.build_call(actions, context)
    limit_free_action(session, viewer)
    # A running turn or earlier actions can still make these actions legal.
    if not (log.state.playing or any(pending.call for pending in session.table.pending_messages)):
        try:
            await provider.check_call(call, log.state.records)
        except RpdError:
            if not await _is_duplicate(session, viewer, message.client_id):
                raise
    return replace(message, call=call, text=message.text if message.text.strip() else description)


async def _is_duplicate(session: Session, viewer: Viewer, client_id: str) -> bool:
    """Return whether the message was stored before, in which case its own actions have made it illegal."""
    stored_id = client_id if viewer.is_host else prefix_client_id(viewer.seat, client_id)
    rows = await session.log.database.run_read(inbox.list_pending_messages, session.id, [stored_id])
    return any(row.client_id == stored_id for row in rows)
