import asyncio

import pytest
from aiohttp import web

from rpd.loop.events import BranchedEvent, CorrectionEvent
from rpd.loop.recall import vector_search
from rpd.loop.recall.search import Recall
from rpd.providers.embeddings import open_embedder
from rpd.providers.endpoint import ModelEndpoint
from rpd.store import search, search_vectors
from rpd.store.database import Database
from tests.support.recall import EmbeddingServer, build_filler_texts, build_message_events, create_log

FACT = "The physician lives upstairs."


@pytest.fixture
async def server():
    async with EmbeddingServer() as embedding_server:
        yield embedding_server


@pytest.fixture
async def log(tmp_path):
    database = Database(tmp_path / "rpd.db")
    log = await create_log(database)
    await log.append_events(*build_message_events(FACT, *build_filler_texts(69)))
    yield log
    await database.close()


@pytest.fixture
async def create_recall(server, log):
    instances = []

    def create_instance(model="small"):
        instances.append(Recall(open_embedder(ModelEndpoint(model, server.url))))
        return instances[-1]

    yield create_instance
    for recall in instances:
        await recall.aclose()


async def search_top_two(recall, log, query):
    return [passage.text for passage in await recall.search_passages(log, query, 2000)][:2]


async def test_vector_and_keyword_search_both_find_messages(create_recall, log):
    recall = create_recall()
    assert await search_top_two(recall, log, "doctor") == []
    await recall.start_embedding(log)
    assert FACT in await search_top_two(recall, log, "doctor")
    passages = await recall.search_passages(log, "doctor 57", 60)
    assert {passage.text for passage in passages} == {FACT, "Rain falls on road 57."}


async def test_each_message_is_embedded_once_in_batches_across_restarts_and_forks(create_recall, log, server):
    await create_recall().start_embedding(log)
    fork = await create_log(log.database, "fork", log)
    await fork.append_events(*build_message_events("A vessel."))
    await create_recall().start_embedding(fork)
    assert [len(request["input"]) for request in server.requests] == [32, 32, 6, 1]


async def test_another_model_gets_vectors_of_its_own(create_recall, log, server):
    await create_recall().start_embedding(log)
    other = create_recall("large")
    assert await search_top_two(other, log, "doctor") == []
    await other.start_embedding(log)
    assert server.texts.count(FACT) == 2


async def test_vectors_follow_branches_and_corrections(create_recall, log):
    recall, before = create_recall(), log.state
    _, ship, gold = await log.append_events(*build_message_events("A vessel.", "Some treasure."))
    await recall.start_embedding(log)
    await log.append_events(CorrectionEvent(ship.seq, "A cart."), CorrectionEvent(gold.seq, ""))
    await recall.start_embedding(log)
    assert "vessel" not in str(await recall.search_passages(log, "ship", 9999))
    await log.append_events(BranchedEvent("rewind"), onto=before)
    assert "treasure" not in str(await recall.search_passages(log, "gold", 9999))


async def test_a_failing_server_falls_back_to_keyword_search_and_backs_off(create_recall, log, server):
    recall = create_recall()
    await recall.start_embedding(log)
    server.answer = lambda: web.Response(status=500)
    server.requests.clear()
    for _ in range(2):
        assert FACT in await search_top_two(recall, log, "physician")
    assert recall.start_embedding(log) is None
    assert len(server.requests) == 1


async def test_a_stalled_server_does_not_block_a_search(create_recall, log, server, monkeypatch):
    monkeypatch.setattr(vector_search, "QUERY_TIMEOUT_SECONDS", 0.05)
    recall = create_recall()
    await recall.start_embedding(log)
    server.running.clear()
    assert FACT in await search_top_two(recall, log, "physician")


async def test_embedding_resumes_after_a_failure(create_recall, log, server, monkeypatch):
    monkeypatch.setattr(vector_search, "BACKOFF_SECONDS", 0)
    recall, server.answer = create_recall(), lambda: web.Response(status=503)
    await recall.start_embedding(log)
    server.answer = None
    await recall.start_embedding(log)
    assert FACT in await search_top_two(recall, log, "doctor")


async def test_closing_cancels_the_running_embedding_task(create_recall, log, server):
    server.running.clear()
    recall = create_recall()
    task = recall.start_embedding(log)
    while not server.requests:
        await asyncio.sleep(0.01)
    await recall.aclose()
    assert task.cancelled()


async def test_purging_removes_vectors(create_recall, log):
    await create_recall().start_embedding(log)
    assert await log.database.run_read(search_vectors.read_sign_bits, log.tree_id, "small", 0)
    await log.database.run_write(search.remove_texts, log.tree_id)
    assert not await log.database.run_read(search_vectors.read_sign_bits, log.tree_id, "small", 0)
