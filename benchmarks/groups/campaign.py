"""A long campaign, by the number of messages, which are imported rather than played.

For the OpenAI endpoint, import and rewind times include one turn, and it rewinds only turns that it played.
"""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.interfaces import OpenAi, list_interfaces
from tests.support.cards import build_chat, build_chat_message

BASE_SIZE = 1_000


@dataclass(frozen=True)
class ChatFixture:
    texts: list[str]
    file: Path


def create_chat_fixture(bench):
    texts = [text for turn in bench.take_turns(bench.size // 2) for text in (turn.player_text, turn.narration)]
    file = bench.directory / "chat.jsonl"
    file.write_bytes(build_chat(*(build_chat_message(text, player=index % 2 == 0) for index, text in enumerate(texts))))
    return ChatFixture(texts, file)


def choose_target_turns(bench):
    """Return turn numbers evenly distributed over the campaign, in descending order."""
    last = bench.size // 2
    return sorted({last * index // (bench.repeats + 1) + 1 for index in range(1, bench.repeats + 1)}, reverse=True)


async def run_benchmark(bench):
    chat_fixture = create_chat_fixture(bench)
    clients = [interface(bench, await bench.create_game()) for interface in list_interfaces(bench, "say")]
    for client in clients:
        async with client:
            await client.measure_feature("Import the chat", client.import_chat, [chat_fixture])
    await bench.stop_daemon()
    for client in clients:
        async with client:
            await measure_after_restart(bench, client, chat_fixture)


async def measure_after_restart(bench, client, chat_fixture):
    if not isinstance(client, OpenAi):
        await client.measure_feature("Open it after a restart", client.open, once=True, at_most=200)
    first, *turns = bench.take_turns(bench.repeats * (3 if client.has_targets else 1) + 1)
    await client.measure_feature("The first turn after that", client.say, [first.player_text])
    await client.measure_turns(turns)
    await client.measure_feature(
        "Recall", client.recall, bench.random.sample(chat_fixture.texts[::2], bench.repeats), at_most=20
    )
    await client.measure_feature("Export the story", client.export_story, once=True)
    await client.measure_feature("Export a bundle", client.export_bundle, once=True)
    await client.measure_feature("Restore the bundle", client.restore, once=True)
    await client.measure_feature("Fork", client.fork, choose_target_turns(bench), at_most=100)
    await client.open()
    played = range(bench.size // 2 + bench.repeats, bench.size // 2, -1)
    await client.measure_feature(
        "Rewind", client.rewind, played if isinstance(client, OpenAi) else choose_target_turns(bench), at_most=100
    )
    if client.has_targets:
        bench.record_memory()
