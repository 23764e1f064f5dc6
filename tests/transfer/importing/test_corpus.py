import pytest

from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import is_pattern
from rpd.game.macros import expand_macros
from tests.formats.test_corpus import CORPUS, SAMPLES
from tests.support.client import get_prompt_text
from tests.support.imports import import_file


def is_activated_by_first_key(entry):
    has_literal_key = entry.keys and not is_pattern(entry.keys[0]) and not entry.secondary
    return has_literal_key and entry.text and entry.prob == 100 and not (entry.disabled or entry.only_recursion)


@pytest.mark.skipif(not SAMPLES, reason="The corpus of public sample files is not beside the project.")
@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 200_000}], ids=[""])
@pytest.mark.parametrize("sample", SAMPLES, ids=[sample["file"] for sample in SAMPLES])
async def test_a_public_file_imports_completely_and_its_lore_activates(rpd, game, model, sample):
    path, expected = CORPUS / sample["file"], sample["expect"]
    report = await import_file(game, path.read_bytes(), name=path.name)
    assert report["name"] == (expected["name"] or path.stem)
    assert report["lore"] == {"total": expected["lore_entries"], "enabled": expected["enabled_entries"]}
    assert report["messages"] == (expected["messages"] or 0)
    book = WorldBook.from_records((await rpd.daemon.get_session(game.id)).log.state.records["lore"])
    assert len(book.sections) == expected["lore_entries"]
    entry = next(filter(is_activated_by_first_key, (section.entry for section in book.sections.values())), None)
    assert (await game.say(f"Tell me of {entry.keys[0]}" if entry else "Hello."))["status"] == "completed"
    if entry:
        assert expand_macros(entry.text, {}) in get_prompt_text(model.requests[0])
    assert not any((await import_file(game, path.read_bytes(), name=path.name))["added"].values())
