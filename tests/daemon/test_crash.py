"""Recovery after SIGKILL of a real daemon process."""

import asyncio
import itertools
import os
import random
import re
from collections import Counter
from contextlib import suppress

import aiohttp
import pytest

from tests.support.bundles import download_export, query_sqlite, restore_bundle
from tests.support.cards import build_book_entry, build_card, build_card_png, build_world_entry, build_world_info
from tests.support.client import GameClient
from tests.support.forked_process import ForkedRpd
from tests.support.imports import import_file, start_from_import
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.process import RpdProcess

KILL_COUNT = int(os.environ.get("RPD_TEST_KILLS", "4"))
ENTRY_COUNT = 40
CARD = build_card_png(
    build_card(entries=[build_book_entry(content=f"Book 0, page {page}.") for page in range(ENTRY_COUNT)])
)


def build_payment_call(amount=1):
    """Build a call that changes two counters, whose sum must always be zero."""
    counters = [{"name": "gold", "add": -amount}, {"name": "paid", "add": amount}]
    return build_tool_call("rp_state", {"action": "set", "counters": counters})


async def get_counters(game):
    return {
        counter["name"]: counter["value"] for counter in (await game.call_tool("rp_state", action="get"))["counters"]
    }


async def create_game(rpd):
    game = await rpd.new_game()
    await game.call_tool(
        "rp_state", action="set", counters=[{"name": "gold", "value": 0}, {"name": "paid", "value": 0}]
    )
    return game


async def test_a_killed_turn_is_marked_interrupted_and_a_retry_applies_its_changes_once(home, model):
    async with RpdProcess(home, model) as rpd:
        game = await create_game(rpd)
        model.script = [build_payment_call(5), pause := StreamPause("You pay")]
        await game.post("/messages", {"text": "I pay.", "client_id": "a"})
        await pause.reached.wait()
        await rpd.kill()
        await rpd.start()
        assert (await game.say("I pay.", client_id="a"))["status"] == "interrupted"
        assert await get_counters(game) == {"gold": -5, "paid": 5}
        model.script = [build_payment_call(5), "You pay."]
        assert (await game.regenerate())["status"] == "completed"
        assert await get_counters(game) == {"gold": -5, "paid": 5}
        assert await game.get_texts() == ["I pay.", "You pay."]


class CrashWorkload:
    """Sends messages, imports and restores concurrently until the daemon is killed, and records acknowledged writes."""

    def __init__(self, rpd, model):
        self.rpd, self.model = rpd, model
        self.rng, self.numbers = random.Random(1), itertools.count()
        self.summarising, self.progress = asyncio.Event(), asyncio.Event()
        self.messages, self.books, self.campaigns = [], [], []
        model.script = [self.generate_reply]

    async def create_sessions(self):
        self.game, self.import_game = await create_game(self.rpd), await self.rpd.new_game()
        campaign, _ = await start_from_import(self.rpd, CARD)
        self.bundle = await download_export(campaign)

    def generate_reply(self, body):
        self.model.script.append(self.generate_reply)
        self.model.requests.clear()
        last_message = body["messages"][-1]
        if "summary alone" in (last_message["content"] or ""):
            self.summarising.set()
            return "Much was paid."
        narration = f"Payment {next(self.numbers)}: " + "paid, " * 300
        return [build_payment_call(), build_payment_call()] if last_message["role"] == "user" else narration

    async def run_until_killed(self, *, during_summary):
        self.summarising.clear()
        self.progress.clear()
        operations = [self.send_message] if during_summary else [self.send_message, self.add_book, self.add_campaign]
        tasks = [asyncio.create_task(self.run_operation_loop(operation)) for operation in operations]
        await (self.summarising if during_summary else self.progress).wait()
        await asyncio.sleep(self.rng.uniform(0, 0.03 if during_summary else 0.3))
        await self.rpd.kill()
        await asyncio.gather(*tasks)

    async def run_operation_loop(self, operation):
        with suppress(aiohttp.ClientError):
            while True:
                await operation(next(self.numbers))
                await asyncio.sleep(self.rng.random() / 20)

    async def send_message(self, number):
        await self.game.post("/messages", {"text": f"Message {number}."})
        self.messages.append(f"Message {number}.")
        # Drain the inbox periodically, so queued messages never exceed the context window.
        if number % 4 == 0:
            await self.game.say("And then?")

    async def add_book(self, number):
        entries = (build_world_entry(content=f"Book {number}, page {page}.") for page in range(ENTRY_COUNT))
        await import_file(self.import_game, build_world_info(*entries))
        self.books.append(str(number))
        self.progress.set()

    async def add_campaign(self, number):
        game = (
            await restore_bundle(self.rpd, self.bundle) if number % 2 else (await start_from_import(self.rpd, CARD))[0]
        )
        self.campaigns.append(game.id)


async def count_pages_by_book(game):
    return Counter(re.findall(r"Book (\d+), page", (await download_export(game, "lore")).decode()))


@pytest.mark.sqlite_only
@pytest.mark.timeout(120 + 30 * KILL_COUNT)
async def test_kills_during_turns_imports_and_summaries_preserve_durability_and_atomicity(home, model):
    async with ForkedRpd(home, model, RPD_CONTEXT_TOKENS="8192") as rpd:
        workload = CrashWorkload(rpd, model)
        await workload.create_sessions()
        game = workload.game
        for iteration in range(KILL_COUNT):
            assert (await game.say("Ready."))["status"] == "completed"
            await workload.run_until_killed(during_summary=iteration % 3 == 2)
            await rpd.start()
        assert (await game.say("Done."))["status"] == "completed"

        story, acknowledged = await game.get_story(), set(workload.messages)
        player_texts = [item["text"] for item in story if item.get("role") == "player"]
        assert [text for text in player_texts if text in acknowledged] == workload.messages != []
        payments = sum(item.get("tool") == "rp_state" and item["by"] == "dm" and not item["error"] for item in story)
        assert await get_counters(game) == {"gold": -payments, "paid": payments}

        await workload.add_book(next(workload.numbers))
        books = await count_pages_by_book(workload.import_game)
        assert (set(workload.books) - set(books), set(books.values())) == (set(), {ENTRY_COUNT})

        session_ids = {id for (id,) in query_sqlite(home, "SELECT id FROM sessions WHERE deleted_at IS NULL")}
        assert set(workload.campaigns) <= session_ids
        for id in session_ids - {game.id, workload.import_game.id}:
            assert await count_pages_by_book(GameClient(rpd, id)) == {"0": ENTRY_COUNT}
    assert query_sqlite(home, "PRAGMA integrity_check") == [("ok",)]
    assert model.rejected == []


async def test_a_second_daemon_on_the_same_home_refuses_to_start(home, model):
    async with RpdProcess(home, model) as rpd:
        assert "Another rpd is already using" in await rpd.expect_startup_error()
        assert await rpd.request_json("GET", "/healthz") == {"status": "ok"}


async def test_the_daemons_output_contains_no_token_key_or_story(home, model):
    async with RpdProcess(home, model, RPD_API_KEY="sk-hidden") as rpd:
        await (await rpd.new_game()).say("The butler did it.")
        rpd.process.terminate()
        output = (await rpd.process.stdout.read()).decode() + rpd.log
        assert await rpd.process.wait() == 0
    assert "status=completed" in output
    assert not any(secret in output for secret in ("test-owner-token", "sk-hidden", "butler"))


@pytest.mark.sqlite_only
async def test_a_new_game_is_complete_if_killed_as_soon_as_it_is_listed(home, model):
    entry_count = 3_000
    book = build_world_info(*(build_world_entry(content=f"Book 0, page {page}.") for page in range(entry_count)))
    async with ForkedRpd(home, model) as rpd:
        start_task = asyncio.create_task(start_from_import(rpd, book))
        while not (rows := query_sqlite(home, "SELECT id FROM sessions WHERE deleted_at IS NULL")):
            await asyncio.sleep(0.001)
        await rpd.kill()
        with suppress(aiohttp.ClientError):
            await start_task
        await rpd.start()
        game = GameClient(rpd, rows[0][0])
        assert await count_pages_by_book(game) == {"0": entry_count}
        await game.say("Hello.")
        assert (await game.get_texts())[0].startswith("Open the first scene.")
