"""Store behaviour that is identical on SQLite and PostgreSQL."""

import asyncio
from dataclasses import replace

import pytest

from rpd.errors import Conflict, NotFound
from rpd.loop.events import BranchedEvent, MessageEvent
from rpd.loop.recall.search import Recall
from rpd.loop.replay import EVENTS_PER_CHECKPOINT
from rpd.sessions.purge import purge_session
from rpd.store import (
    assets,
    blobs,
    chat_exchanges,
    inbox,
    purge,
    save_points,
    search,
    search_fts,
    sessions,
    spending,
)
from rpd.store.inbox import InboxRow
from tests.support.recall import build_filler_texts, build_message_events, create_log


@pytest.fixture
async def log(database):
    return await create_log(database)


async def find_event_seqs(log, *terms):
    def run_query(connection):
        return list(
            search_fts.find_events_with_terms(connection, search.get_tree_number(connection, log.tree_id), terms)
        )

    return await log.database.run_read(run_query)


@pytest.mark.parametrize("text", ["a\0b", "\ufdd00\0\ufdd0e", "100% '雨' \\"])
async def test_any_text_round_trips(database, log, text):
    await database.run_write(sessions.update_session, log.id, title=text)
    await database.run_write(inbox.enqueue_message, log.id, InboxRow(text, text))
    await log.append_events(MessageEvent("user", f"lantern {text}", speaker=text))
    rows = await database.run_read(sessions.list_sessions, query=text, archived=False, offset=0, limit=9)
    assert [row.title for row in rows] == [text]
    assert await database.run_read(inbox.list_pending_messages, log.id) == [InboxRow(text, text)]
    assert [passage.text for passage in await Recall().search_passages(log, "lantern", 99)] == [f"lantern {text}"]
    with pytest.raises(NotFound):
        await database.run_read(sessions.get_session_row, text)


async def test_a_branch_past_a_checkpoint_is_reloaded_in_full(log):
    await log.append_events(*build_message_events(*build_filler_texts(EVENTS_PER_CHECKPOINT)))
    await log.append_events(
        BranchedEvent("rewind"), MessageEvent("user", "Another way."), onto=await log.load_state_at(250)
    )
    assert await log.load_state_at(log.state.head) == log.state
    assert [event.seq for event in await log.read_branch_events(after=248)] == [249, 250, 302, 303]


async def test_concurrent_forks_share_seqs_and_blobs_without_conflict(database, log):
    forks = [await create_log(database, f"fork {number}", log) for number in range(4)]
    content = {blobs.compute_digest(b"\0map"): b"\0map"}
    event_batches = await asyncio.gather(
        *(fork.append_events(MessageEvent("user", "Hi."), blobs=content) for fork in forks * 5)
    )
    assert sorted(event.seq for (event,) in event_batches) == list(range(6, 26))
    assert await log.read_blob(*content) == b"\0map"


async def test_concurrent_duplicate_inbox_rows_or_save_points_are_stored_once(database, log):
    existing_rows = await asyncio.gather(
        *(database.run_write(inbox.enqueue_message, log.id, InboxRow("a", "{}")) for _ in range(8))
    )
    assert existing_rows.count(None) == 1
    point = save_points.SavePoint("Camp", 1, 0, 0.0)
    saves = (database.run_write(save_points.add_save_point, log.id, point) for _ in range(8))
    assert sum(isinstance(result, Conflict) for result in await asyncio.gather(*saves, return_exceptions=True)) == 7


async def test_concurrent_adds_of_one_image_give_one_asset_with_every_tag(database, log):
    untagged_asset = assets.Asset(
        "id", blobs.compute_digest(b"png"), "png", "uploaded", "other", "", "", 1, 1, {}, [], 0.0
    )
    tagged = [replace(untagged_asset, tags=[tag]) for tag in "abcdefgh"]
    await asyncio.gather(
        *(database.run_write(assets.add_asset, log.id, log.tree_id, tagged_asset, b"png") for tagged_asset in tagged)
    )
    (asset,) = await database.run_read(assets.list_assets, log.id)
    assert sorted(asset.tags) == list("abcdefgh")


async def test_concurrent_equal_exchanges_of_different_chats_get_different_marks(database, log):
    exchange_rows = [chat_exchanges.ChatExchangeRow(log.id, chat, 0, 1, 2, 1, "asked", "told") for chat in "abcdefgh"]
    marks = await asyncio.gather(
        *(database.run_write(chat_exchanges.add_unique_exchange, row) for row in exchange_rows)
    )
    assert sorted(marks) == list(range(8))


async def test_search_finds_all_of_the_terms_in_one_tree_newest_first_until_purged(database, log):
    other = await create_log(database, "other")
    await other.append_events(MessageEvent("user", "red dragon"))
    await log.append_events(*(MessageEvent("user", text) for text in ("red dragon", "red 龙王", "?", "Dragons, red.")))
    assert (await find_event_seqs(log, "red", "dragon"), await find_event_seqs(log, "龙王")) == ([5, 2], [3])
    await database.run_write(purge.prune_events, log.tree_id, {1, 2})
    assert await find_event_seqs(log, "red") == [2]
    await database.run_write(purge.remove_tree, log.tree_id)
    assert (await find_event_seqs(log, "red"), await find_event_seqs(other, "red")) == ([], [2])


async def test_purging_a_session_keeps_what_its_fork_needs(database, log):
    await log.append_events(MessageEvent("user", "red dragon"))
    fork = await create_log(database, "fork", log)
    await log.append_events(MessageEvent("user", "red herring"))
    await database.run_write(sessions.update_session, log.id, deleted_at=0.0)
    await database.run_write(purge_session, log.id)
    assert (await find_event_seqs(fork, "red"), await fork.load_state_at(fork.state.head)) == ([2], fork.state)


async def test_usage_totals_accumulate(database):
    usage = {"input_tokens": 2_000_000_000, "cached_tokens": 1, "output_tokens": 2, "cost": 0.125}
    for _ in range(2):
        await database.run_write(spending.record_usage, "one", 1, "model", **usage)
    assert await database.run_read(spending.read_session_totals, "one") == spending.UsageTotals(
        2, 4_000_000_000, 2, 4, 0.25
    )
