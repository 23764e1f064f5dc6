"""Finds the turn at the end of a client's history, with a bounded number of indexed lookups."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from rpd.loop.events import Event, ModelResponseEvent, get_message_text
from rpd.store import chat_exchanges, events, service_tokens, sessions
from rpd.store.chat_exchanges import ChatExchangeRow, SessionFilter
from rpd.transports.openai.conversation import ChatExchange, normalize_text

ROOT_PARENT = 0
"""The `parent` value of a campaign's first exchange."""
MAX_CANDIDATES = 8
MIN_SIMILARITY = 0.6


@dataclass(frozen=True)
class HistoryMatch:
    anchor: ChatExchangeRow
    """The newest exchange in the history that rpd generated."""
    edited_exchanges: Sequence[tuple[ChatExchangeRow, ChatExchange]]
    unmatched_exchanges: Sequence[ChatExchange]
    """The exchanges after `anchor`, such as those that the client generated with another model."""


def match_history(
    connection: Connection, session_filter: SessionFilter, exchanges: Sequence[ChatExchange]
) -> HistoryMatch | None:
    return _HistoryMatcher(connection, session_filter).find_match(exchanges)


@dataclass(frozen=True)
class _HistoryMatcher:
    connection: Connection
    session_filter: SessionFilter

    def find_match(self, exchanges: Sequence[ChatExchange]) -> HistoryMatch | None:
        for index in reversed(range(len(exchanges))):
            if exchange_row := self._find_exact_exchange(exchanges[index]):
                return self._build_match(exchange_row, exchanges, index)
        return self._match_trimmed_reply(exchanges) or self._match_edited_opening(exchanges)

    def _build_match(self, anchor: ChatExchangeRow, exchanges: Sequence[ChatExchange], index: int) -> HistoryMatch:
        while index + 1 < len(exchanges) and (child := self._find_edited_child(anchor, exchanges[index + 1])):
            anchor, index = child, index + 1
        edited_exchanges, ancestors = [], chat_exchanges.iter_ancestry(self.connection, anchor.session, anchor.started)
        for exchange, exchange_row in zip(reversed(exchanges[: index + 1]), ancestors, strict=False):
            if exchange_row.started != anchor.started and not _has_matching_message(exchange_row, exchange):
                break
            if exchange_row.told not in exchange.dm_fingerprints or (
                exchange.player and exchange_row.asked != exchange.player_fingerprint
            ):
                edited_exchanges.append((exchange_row, exchange))
        return HistoryMatch(anchor, edited_exchanges, exchanges[index + 1 :])

    def _find_exact_exchange(self, exchange: ChatExchange) -> ChatExchangeRow | None:
        for fingerprint in exchange.dm_fingerprints:
            if rows := self._list_recent(
                MAX_CANDIDATES, told=fingerprint, asked=exchange.player_fingerprint, mark=exchange.mark
            ):
                return rows[0] if len(rows) == 1 else min(rows, key=self._is_service_owned)
        return None

    def _is_service_owned(self, exchange_row: ChatExchangeRow) -> bool:
        """The owner can also access a service's copy of the same history, which must rank below the owner's session."""
        return service_tokens.get_owner_service(self.connection, exchange_row.session) is not None

    def _match_trimmed_reply(self, exchanges: Sequence[ChatExchange]) -> HistoryMatch | None:
        """Match a reply whose player message was trimmed, if exactly one chat contains that reply."""
        rows = self._list_by_reply(exchanges[0]) if exchanges and not exchanges[0].player else []
        return (
            self._build_match(rows[0], exchanges, 0) if len({exchange_row.chat for exchange_row in rows}) == 1 else None
        )

    def _match_edited_opening(self, exchanges: Sequence[ChatExchange]) -> HistoryMatch | None:
        """Match a history in which every exchange was edited: the first must reach MIN_SIMILARITY, and the rest must
        descend from it.
        """
        index = next((index for index, exchange in enumerate(exchanges) if exchange.player), None)
        if index is None:
            return None
        first_exchange = exchanges[index]
        candidates = [
            *self._list_by_reply(first_exchange),
            *self._list_recent(MAX_CANDIDATES, parent=ROOT_PARENT, asked=first_exchange.player_fingerprint),
        ]
        similarities = {
            exchange_row: self._compute_similarity(exchange_row, first_exchange)
            for exchange_row in candidates
            if exchange_row.parent == ROOT_PARENT
        }
        for exchange_row in sorted(similarities, key=similarities.__getitem__, reverse=True):
            if similarities[exchange_row] < MIN_SIMILARITY:
                break
            history_match = self._build_match(exchange_row, exchanges, index)
            # A match by similarity alone must never rewind a session.
            if (
                not history_match.unmatched_exchanges
                and history_match.anchor.turn == sessions.get_session_row(self.connection, exchange_row.session).turn
            ):
                return history_match
        return None

    def _list_by_reply(self, exchange: ChatExchange) -> list[ChatExchangeRow]:
        row_lists = (
            self._list_recent(MAX_CANDIDATES, told=fingerprint, mark=exchange.mark)
            for fingerprint in exchange.dm_fingerprints
        )
        return [exchange_row for rows in row_lists for exchange_row in rows]

    def _compute_similarity(self, exchange_row: ChatExchangeRow, exchange: ChatExchange) -> float:
        if exchange_row.told in exchange.dm_fingerprints:
            return 1.0
        row = sessions.get_session_row(self.connection, exchange_row.session)
        replies = events.read_branch_events(
            self.connection, row.tree, exchange_row.ended, after=exchange_row.started, kinds=(ModelResponseEvent.kind,)
        )
        stored_trigrams = _extract_trigrams("".join(get_message_text(Event.from_row(reply).body) for reply in replies))
        client_trigrams = _extract_trigrams(exchange.dm)
        return len(stored_trigrams & client_trigrams) / max(min(len(stored_trigrams), len(client_trigrams)), 1)

    def _find_edited_child(self, parent: ChatExchangeRow, exchange: ChatExchange) -> ChatExchangeRow | None:
        parent_filter: dict[str, str | int] = {
            "session": parent.session,
            "chat": parent.chat,
            "parent": parent.started,
        }
        message_filters = [
            *({"told": fingerprint} for fingerprint in exchange.dm_fingerprints),
            {"asked": exchange.player_fingerprint},
        ]
        return next(
            (
                exchange_row
                for message_filter in message_filters
                for exchange_row in self._list_recent(1, **parent_filter, **message_filter)
            ),
            None,
        )

    def _list_recent(self, count: int, **filters: str | int) -> list[ChatExchangeRow]:
        return chat_exchanges.list_recent_exchanges(self.connection, self.session_filter, count, **filters)


def _has_matching_message(exchange_row: ChatExchangeRow, exchange: ChatExchange) -> bool:
    return exchange_row.asked == exchange.player_fingerprint or exchange_row.told in exchange.dm_fingerprints


def _extract_trigrams(text: str) -> set[str]:
    normalized = normalize_text(text)
    return {normalized[index : index + 3] for index in range(len(normalized) - 2)}
