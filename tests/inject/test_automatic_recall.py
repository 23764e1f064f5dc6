import pytest

from rpd.loop.events import CompactionEvent
from rpd.text import estimate_tokens
from tests.support.client import get_prompt_text
from tests.support.recall import EmbeddingServer, build_filler_texts, build_message_events

HEADING = "[Recalled from earlier turns]"
FACT = "The ferrywoman Marta says that the password is blue heron."


async def seed_compacted_history(rpd, game, *texts):
    log = (await rpd.daemon.get_session(game.id)).log
    await log.append_events(*build_message_events(*texts, *build_filler_texts(100)))
    await log.append_events(CompactionEvent(log.state.turn - 2, summary="Much happened."))
    return log


async def play_and_get_recall(game, model, text):
    """Send `text` and return the recall block that its turn added to the request."""
    await game.say(text)
    return model.requests[-1]["messages"][-1]["content"].partition(HEADING)[2]


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        (FACT, "What was the password?"),
        (FACT, "I go looking for Marta."),
        (FACT, "I whisper the ferrywoman's password."),
        ("孙婆婆说暗号是月落乌啼。", "还记得暗号吗？"),
        ("孙婆婆说暗号是月落乌啼。", "我去找孙婆婆。"),
        (FACT, "I try the password we heard."),
        ("暗号是月落乌啼。", "我报上听到的暗号。"),
        ("赵叔欠你一条命。", "我去找赵叔。"),
    ],
)
async def test_a_back_reference_recalls_the_passage_with_its_turn(rpd, game, model, fact, text):
    await seed_compacted_history(rpd, game, "Hello.", fact)
    assert f"Turn 1, assistant: {fact}" in await play_and_get_recall(game, model, text)


@pytest.mark.parametrize(
    "text",
    ["I walk on through the rain.", "I put on my blue hat.", "What did you do?", "Where did rain fall?"],
)
async def test_other_input_recalls_nothing(rpd, game, model, text):
    await seed_compacted_history(rpd, game, "Hello.", FACT)
    assert await play_and_get_recall(game, model, text) == ""


async def test_a_character_with_a_card_counts_as_a_name_without_a_capital(rpd, game, model):
    await seed_compacted_history(rpd, game, "Hello.", "苏晚欠你一条命。")
    await game.call_tool("rp_character", action="set", name="苏晚")
    assert "欠你一条命" in await play_and_get_recall(game, model, "我去找苏晚。")


async def test_recent_chinese_words_in_a_new_order_recall_nothing(rpd, game, model):
    await seed_compacted_history(rpd, game, "Hello.", "苏晚打听消息。")
    for text in ("苏晚。打听。消息。", "I wait.", "I wait more."):
        await game.say(text)
    assert await play_and_get_recall(game, model, "苏晚打听消息。马上。") == ""


async def test_nothing_is_recalled_before_compaction(game, model):
    model.script = [FACT]
    for text in ("Hello.", "I wait.", "I wait more."):
        await game.say(text)
    assert await play_and_get_recall(game, model, "What was the password?") == ""


async def test_a_passage_already_in_context_is_not_resent(rpd, game, model):
    await seed_compacted_history(rpd, game, "Hello.", FACT)
    for text in ("What was the password?", "I wait.", "Remind me who Marta is, and about road 7."):
        await game.say(text)
    assert get_prompt_text(model.requests[-1]).count(FACT) == 1


async def test_the_budget_is_small(rpd, game, model):
    await seed_compacted_history(rpd, game, *(f"The password {number} is long. " * 9 for number in range(20)))
    assert 100 < estimate_tokens(await play_and_get_recall(game, model, "What was the password?")) < 450


async def test_a_rewound_fact_is_not_recalled(rpd, game, model):
    log = await seed_compacted_history(rpd, game, "Hello.", "Hi.", "Go on.", FACT)
    assert FACT in await play_and_get_recall(game, model, "What was the password?")
    await game.rewind(1)
    await log.append_events(
        *build_message_events(*build_filler_texts(4)), CompactionEvent(3, summary="Little happened.")
    )
    await game.say("What was the password?")
    assert "heron" not in get_prompt_text(model.requests[-1])


async def test_embeddings_recall_a_paraphrased_fact(rpd, game, model):
    async with EmbeddingServer() as server:
        await rpd.restart(embedding_model="small", embedding_base_url=server.url)
        log = await seed_compacted_history(rpd, game, "Hello.", "The physician lives upstairs.")
        await rpd.daemon.services.recall.start_embedding(log)
        assert "upstairs" in await play_and_get_recall(game, model, "Where was the doctor?")
