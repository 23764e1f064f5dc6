"""The ordered message ids of one branch. A search considers only the messages in this index."""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from sys import intern

from sqlalchemy import Connection

from rpd.loop.events import CorrectionEvent, Event, MessageEvent, get_message_text
from rpd.loop.recall.passages import Passage
from rpd.loop.session_state import SessionState
from rpd.store import events, search
from rpd.store.search import TextRow


@dataclass(frozen=True)
class BranchMessageIndex:
    """A message's position is its index in `seqs`."""

    tree_id: str
    segments: Mapping[int, int] = field(default_factory=dict)
    seqs: array[int] = field(default_factory=lambda: array("q"))
    speakers: list[str] = field(default_factory=list)
    corrections: Sequence[TextRow] = ()

    def sync_to_state(self, connection: Connection, state: SessionState) -> BranchMessageIndex:
        """Return the index of the branch of `state`. Only events after the common ancestor are read."""
        if state.line == max(self.segments, default=None):
            segments = {**self.segments, state.line: state.head}
        else:
            segments = events.read_path_segments(connection, self.tree_id, state.head)
        if segments == self.segments:
            return self
        common_segment = max(segments.keys() & self.segments.keys(), default=0)
        common_seq = min(segments.get(common_segment, 0), self.segments.get(common_segment, 0))
        common_count = self.count_messages_before(common_seq + 1)
        seqs, speakers = self.seqs[:common_count], self.speakers[:common_count]
        corrections = [row for row in self.corrections if row.seq <= common_seq]
        for seq, segment, speaker, corrected_seq in search.iter_texts_after(connection, self.tree_id, common_seq):
            if seq > segments.get(segment, 0):
                continue
            if corrected_seq:
                corrections.append(TextRow(seq, segment, speaker, corrected_seq))
            else:
                seqs.append(seq)
                speakers.append(intern(speaker))
        return BranchMessageIndex(self.tree_id, segments, seqs, speakers, corrections)

    def count_messages_before(self, seq: int) -> int:
        """Return the number of messages before the event `seq`, which is its position if it is a message."""
        return bisect_left(self.seqs, seq)

    def iter_positions(self, sources: Iterable[int]) -> Iterator[int]:
        """Yield the position of each message whose current text is in one of the events `sources`.

        Other events are skipped.
        """
        seqs, corrected = self.seqs, self._correction_seqs
        corrected_by = {source: position for position, source in corrected.items()}
        for source in sources:
            position = bisect_left(seqs, source)
            if position < len(seqs) and seqs[position] == source and position not in corrected:
                yield position
            elif source in corrected_by:
                yield corrected_by[source]

    @cached_property
    def sources(self) -> Sequence[int]:
        """For each position, the seq of the event that contains the message's current text."""
        sources = self.seqs[:]
        for position, source in self._correction_seqs.items():
            sources[position] = source
        return sources

    @cached_property
    def _correction_seqs(self) -> dict[int, int]:
        positions = ((self.count_messages_before(row.corrects), row) for row in self.corrections)
        # The target of a correction may be a summary, which has no position.
        return {position: row.seq for position, row in positions if row.corrects in self.seqs[position : position + 1]}

    def read_messages(self, connection: Connection, positions: Collection[int]) -> dict[int, Passage]:
        """Return the full text of the messages at `positions`, with corrections applied."""
        seqs = {seq for position in positions for seq in (self.seqs[position], self.sources[position])}
        events_by_seq = {
            row.seq: Event.from_row(row) for row in events.read_events_by_seq(connection, self.tree_id, list(seqs))
        }
        return {
            position: _build_passage(events_by_seq[self.seqs[position]], events_by_seq[self.sources[position]])
            for position in positions
        }


def _build_passage(event: Event, source: Event) -> Passage:
    payload = event.body
    text = source.body.text if isinstance(source.body, CorrectionEvent) else get_message_text(payload)
    if isinstance(payload, MessageEvent):
        return Passage(event.turn, payload.role, payload.speaker, text, event.seq)
    return Passage(event.turn, "assistant", "", text, event.seq)
