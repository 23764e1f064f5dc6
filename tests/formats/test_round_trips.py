import base64
import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from rpd.errors import Invalid
from rpd.formats.card_export import write_character
from rpd.formats.card_writer import write_card_png
from rpd.formats.chats import ChatFileMessage, write_chat
from rpd.formats.reader import read_file
from rpd.formats.world_info import write_world_info
from rpd.game.characters import Character
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic
from tests.support.cards import build_card_image, build_card_png

fast_settings = settings(derandomize=True, max_examples=60, deadline=None)
fragments = st.sampled_from(["\n## ", "-->", ",", "|", '"', "\\", "\u2028", "{{user}}", "客栈", "😀", " "])
letters = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=5)
texts = st.lists(fragments | letters, max_size=5).map(lambda parts: f"a{''.join(parts)}z")
lines = texts.map(lambda text: " ".join(text.split()))
keys = st.lists(texts, max_size=3, unique=True).map(tuple)
flags = [
    "constant",
    "disabled",
    "case_sensitive",
    "whole_words",
    "recursive",
    "no_recursion",
    "only_recursion",
]
entries = st.builds(
    LoreEntry,
    title=lines,
    text=texts,
    keys=keys,
    secondary=keys,
    links=keys,
    logic=st.sampled_from(SecondaryKeyLogic),
    order=st.integers(-(10**9), 10**9),
    prob=st.integers(0, 100),
    **dict.fromkeys(flags, st.booleans()),
)


@fast_settings
@given(lines, st.lists(entries, max_size=4))
def test_lore_survives_world_info(name, written):
    result = read_file("x.json", write_world_info(name, written))
    # An entry without keys uses its title as the key, so the export writes the title as a key.
    expected = [entry if entry.keys or entry.constant else replace(entry, keys=(entry.title,)) for entry in written]
    assert (result.name, list(result.lore.entries)) == (name, expected)


@fast_settings
@given(st.lists(entries, max_size=4))
def test_lore_survives_a_card(some):
    source_entries = [replace(entry, keys=(*entry.keys, "Mara")) for entry in some]
    data = write_character(Character("mara", "Mara"), source_entries, None, build_card_image())
    assert list(read_file("x.png", data).lore.entries) == source_entries


@fast_settings
@given(lines, st.lists(st.builds(ChatFileMessage, lines, st.booleans(), texts), max_size=5))
def test_a_chat_survives_jsonl(character, messages):
    data = write_chat(messages, player="Ash", character=character, date=datetime(2026, 1, 1, tzinfo=UTC))
    result = read_file("x.jsonl", data)
    assert (result.name, list(result.messages)) == (character, messages)
    assert len([json.loads(line) for line in data.splitlines()]) == len(messages) + 1


@fast_settings
@given(
    lines,
    st.fixed_dictionaries(dict.fromkeys(["description", "personality", "scenario", "examples"], texts)),
    keys,
)
def test_a_character_survives_a_png(name, fields, greetings):
    parsed_card = read_file("x.png", write_card_png(name, **fields, greetings=greetings, image=build_card_image())).card
    assert {field: getattr(parsed_card, field) for field in fields} == fields
    assert (parsed_card.name, parsed_card.picture) == (name, build_card_image())
    assert tuple(greeting.text for greeting in parsed_card.greetings) == greetings


@pytest.mark.parametrize(
    ("portrait", "size"),
    [(None, (400, 600)), (build_card_image("JPEG"), (8, 12)), (build_card_png(), (8, 12))],
    ids=["none", "JPEG", "another card"],
)
def test_pillow_reads_the_image_and_both_chunks(portrait, size):
    image = Image.open(io.BytesIO(write_card_png("暮羽", description="An owl.", image=portrait)))
    cards = {keyword: json.loads(base64.b64decode(text)) for keyword, text in image.text.items()}
    assert image.size == size
    assert {keyword: (card_json["spec"], card_json["data"]["name"]) for keyword, card_json in cards.items()} == {
        "chara": ("chara_card_v2", "暮羽"),
        "ccv3": ("chara_card_v3", "暮羽"),
    }


def test_a_portrait_that_is_not_an_image_is_rejected():
    with pytest.raises(Invalid, match="portrait"):
        write_card_png("Mara", image=b"<svg/>")
