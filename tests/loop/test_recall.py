import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.errors import Invalid
from rpd.loop.events import BranchedEvent, CompactionEvent, CorrectionEvent, MessageEvent, ModelResponseEvent
from rpd.loop.model import AssistantMessage, AssistantText
from rpd.loop.recall import keyword_search
from rpd.loop.recall.index import build_index_entries
from rpd.loop.recall.passages import build_chunks, fit_passages, split_into_chunks
from rpd.loop.recall.search import Passage, Recall
from rpd.loop.recall.terms import build_query_weights, extract_terms
from rpd.store import search
from rpd.store.database import Database
from tests.support.recall import build_filler_texts, build_message_events, create_log


@pytest.fixture
async def log(tmp_path):
    database = Database(tmp_path / "rpd.db")
    yield await create_log(database)
    await database.close()


@pytest.fixture
def search_texts():
    recall = Recall()

    async def search_passage_texts(log, query, max_chars=2000):
        return [passage.text for passage in await recall.search_passages(log, query, max_chars)]

    return search_passage_texts


@pytest.mark.parametrize(
    ("message", "query"),
    [
        ("She promised us horses.", "promises"),
        ("He gave it away.", "What did he give?"),
        ("We met at the Café.", "CAFE"),
        ("ＧＯＢＬＩＮＳ ahead", "goblin"),
        ("Дракон спит.", "дракон"),
        ("他把钥匙藏在井里。", "钥匙在哪里"),
        ("山上有一条龙。", "龙"),
        ("我遇到了Marta女士。", "marta"),
        ("드래곤이 잠들었다", "드래곤"),
        ("Will is here.", "Will"),
    ],
)
async def test_search_matches_inflected_and_normalized_terms(log, search_texts, message, query):
    await log.append_events(*build_message_events(*build_filler_texts(4), message, *build_filler_texts(5)))
    assert (await search_texts(log, query))[0] == message


async def test_a_cjk_word_containing_a_stop_character_still_matches(log, search_texts):
    await log.append_events(*build_message_events("我们去成都。", *build_filler_texts(5), "任务完成。"))
    assert (await search_texts(log, "成都"))[0] == "我们去成都。"


async def test_replies_are_found_but_withheld_ones_are_not(log):
    def build_reply(text, **fields):
        return ModelResponseEvent(AssistantMessage((AssistantText(text),)), "mock", **fields)

    *_, visible_event = await log.append_events(
        *build_message_events("Hm."), build_reply("A hidden wyvern", withheld=True), build_reply("A wyvern!")
    )
    passages = await Recall().search_passages(log, "wyvern", 2000)
    assert passages[0] == Passage(1, "assistant", "", "A wyvern!", visible_event.seq)
    assert "hidden" not in str(passages)


async def test_rare_terms_rank_above_common_terms(log, search_texts):
    await log.append_events(*build_message_events("An opal glints.", *build_filler_texts(30)))
    assert (await search_texts(log, "rain road opal"))[0] == "An opal glints."


async def test_the_reply_to_a_matching_message_is_included(log, search_texts):
    await log.append_events(
        *build_message_events(*build_filler_texts(10), "What is the password?", "Blue heron.", *build_filler_texts(10))
    )
    assert (await search_texts(log, "password"))[:2] == ["What is the password?", "Blue heron."]


async def test_messages_are_found_by_speaker(log, search_texts):
    await log.append_events(
        MessageEvent("user", "I like plums.", "Marta"), *build_message_events(*build_filler_texts(6))
    )
    await log.append_events(MessageEvent("user", "I like figs.", "Oswin"))
    assert (await search_texts(log, "What does Marta like?"))[0] == "I like plums."
    assert (await search_texts(log, "Oswin"))[0] == "I like figs."


@pytest.mark.parametrize(
    ("padding", "fact", "query"),
    [
        ("The wind blows on. ", "The key is under the anvil.", "anvil"),
        ("风一直吹着。", "钥匙在铁砧下。", "铁砧"),
    ],
)
@pytest.mark.parametrize("max_chars", [30, 300])
async def test_a_long_message_is_truncated_to_the_matching_passage(log, search_texts, padding, fact, query, max_chars):
    await log.append_events(MessageEvent("assistant", padding * 200 + fact + padding * 200))
    (text,) = await search_texts(log, query, max_chars)
    assert query in text
    assert len(text) <= max_chars
    assert text.startswith("…")


@pytest.mark.parametrize("query", ['"opal', "opal*", "NOT opal", "terms:opal", "NEAR(opal", "opal\0", "^opal -x"])
async def test_query_syntax_is_treated_as_literal_text(log, search_texts, query):
    await log.append_events(*build_message_events("An opal glints."))
    assert await search_texts(log, query) == ["An opal glints."]


async def test_nothing_is_found_in_an_empty_session_or_for_an_empty_query(log, search_texts):
    assert await search_texts(log, "opal") == []
    await log.append_events(*build_message_events("An opal glints."))
    assert (
        await search_texts(log, " ?! ") == await search_texts(log, "ruby") == await search_texts(log, "opal", 0) == []
    )


async def test_an_overlong_query_is_rejected(log, search_texts):
    with pytest.raises(Invalid, match="at most"):
        await search_texts(log, "opal " * 1000)


async def test_a_correction_replaces_its_message_until_it_is_rewound(log, search_texts):
    (message,) = await log.append_events(MessageEvent("user", "I take the opal.", "Marta"))
    before = log.state
    await log.append_events(
        CorrectionEvent(message.seq, "I take the pearl."), CorrectionEvent(message.seq, "I take the ruby.")
    )
    assert await Recall().search_passages(log, "ruby", 99) == [
        Passage(0, "user", "Marta", "I take the ruby.", message.seq)
    ]
    assert await search_texts(log, "opal") == await search_texts(log, "pearl") == []
    await log.append_events(BranchedEvent("rewind"), onto=before)
    assert await search_texts(log, "ruby") == []
    assert await search_texts(log, "opal") == ["I take the opal."]


async def test_a_corrected_summary_is_not_a_message(log, search_texts):
    *_, summary = await log.append_events(
        *build_message_events("Hello.", "Hi."), CompactionEvent(2, summary="They met.")
    )
    await log.append_events(CorrectionEvent(summary.seq, "They found a ruby."), *build_message_events("Onward."))
    assert await search_texts(log, "ruby") == []


async def test_only_the_current_branch_is_searched(log, search_texts):
    await log.append_events(*build_message_events("I open the box."))
    state_before_reply = log.state
    await log.append_events(MessageEvent("assistant", "In the box is an opal."))
    state_after_reply = log.state
    assert "opal" in str(await search_texts(log, "box"))
    await log.append_events(
        BranchedEvent("regenerate"), MessageEvent("assistant", "It holds a ruby."), onto=state_before_reply
    )
    assert await search_texts(log, "box opal") == ["I open the box.", "It holds a ruby."]
    await log.append_events(BranchedEvent("switch"), onto=state_after_reply)
    assert "ruby" not in str(await search_texts(log, "box ruby"))


async def test_forks_and_other_sessions_change_neither_results_nor_their_order(log, search_texts, monkeypatch):
    monkeypatch.setattr(keyword_search, "MAX_HITS_PER_QUERY", 50)
    await log.append_events(
        *build_message_events("An opal.", *build_filler_texts(5), "A ruby.", *build_filler_texts(5), "A second ruby.")
    )
    fork, other = await create_log(log.database, "fork", log), await create_log(log.database, "other")
    expected = await search_texts(log, "opal ruby")
    for other_log in (fork, other):
        await other_log.append_events(*build_message_events(*(f"Opal number {number}." for number in range(50))))
    await log.append_events(CompactionEvent(1))
    assert await search_texts(log, "opal ruby") == expected
    assert (await search_texts(fork, "second"))[0] == "A second ruby."
    assert await search_texts(other, "ruby") == []


async def test_an_old_message_with_several_common_words_is_found(log, search_texts, monkeypatch):
    monkeypatch.setattr(keyword_search, "MAX_HITS_PER_QUERY", 50)
    others = [f"A {word} {number}." for number in range(40) for word in ("raven", "bell")]
    await log.append_events(*build_message_events("The raven rings the bell.", *others))
    assert (await search_texts(log, "raven bell"))[0] == "The raven rings the bell."


async def test_campaigns_share_no_index_terms(log):
    for session_log in (log, await create_log(log.database, "other")):
        await session_log.append_events(*build_message_events("Ruby."))

    def count_messages_per_term(connection):
        connection.exec_driver_sql("CREATE VIRTUAL TABLE entries USING fts5vocab(search_terms, row)")
        return connection.exec_driver_sql("SELECT doc FROM entries WHERE term LIKE '%rubi'").scalars().all()

    assert await log.database.run_write(count_messages_per_term) == [1, 1]


async def test_removed_events_leave_no_indexed_terms_and_can_be_reindexed(log):
    other = await create_log(log.database, "other")
    await other.append_events(*build_message_events("A ruby."))
    events = await log.append_events(*build_message_events("A zyzzyva.", "A ruby."))

    def read_index_blocks(connection):
        return b"".join(connection.exec_driver_sql("SELECT block FROM search_terms_data").scalars())

    assert b"zyzzyva" in await log.database.run_read(read_index_blocks)
    await log.database.run_write(search.remove_texts, log.tree_id, [events[1].seq])
    assert b"zyzzyva" not in await log.database.run_read(read_index_blocks)
    assert [passage.text for passage in await Recall().search_passages(log, "ruby zyzzyva", 99)] == ["A ruby."]
    await log.database.run_write(search.remove_texts, log.tree_id)
    assert await Recall().search_passages(log, "ruby", 99) == []
    assert await Recall().search_passages(other, "ruby", 99)
    await log.database.run_write(search.index_texts, log.tree_id, build_index_entries(events[1]))
    assert await Recall().search_passages(log, "zyzzyva", 99)


TEXTS = st.lists(st.sampled_from(["opal", " ", ". ", "\n", "龙", "。", "x" * 90, "é"]), max_size=120).map("".join)


@given(TEXTS | st.text())
def test_chunks_concatenate_to_the_message(text):
    assert "".join(split_into_chunks(text)).strip() == text.strip()


@given(st.lists(TEXTS, max_size=4), st.integers(0, 900))
def test_passages_never_exceed_the_budget(texts, chars):
    messages = [Passage(1, "user", "", text, seq) for seq, text in enumerate(texts)]
    chunks = [chunk for message in messages for chunk in build_chunks(message, {"opal"})]
    assert sum(len(passage.text) for passage in fit_passages(chunks[::-2] + chunks[-2::-2], chars)) <= chars


@given(st.text())
def test_any_text_is_found_by_itself(text):
    assert bool(extract_terms(text)) == bool(build_query_weights(text).keys() & extract_terms(text))
    assert all(term.split() == [term] for term in extract_terms(text))
