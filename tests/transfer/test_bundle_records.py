"""Restoring a bundle validates the records of every built-in collection."""

import copy

import pytest

from tests.support.bundles import UnpackedBundle, download_export, restore_bundle
from tests.support.client import expect_api_error
from tests.support.dm_calls import play_tool_call
from tests.support.images import build_image, upload_asset
from tests.support.maps import CASTLE_MAP
from tests.support.vault import vault_directory, vault_game  # noqa: F401

STATE = {
    "scene": "The harbour",
    "present": ["Mara"],
    "initiative": ["Mara"],
    "flags": {"tide": "low"},
    "counters": [{"name": "gold", "value": 3, "max": 9}],
    "items": [{"name": "rope", "to": "Mara"}],
}
COLLECTIONS = {
    *("characters", "dice", "files", "lore", "macros", "map", "pictures", "pins", "portraits"),
    *("setting", "state", "style", "tables", "vault_contract"),
}


@pytest.fixture
async def unpacked(vault_game, model):  # noqa: F811
    game = vault_game
    await game.call_tool("rp_character", action="set", name="Mara", aliases=["Cap"], player=True)
    await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.")
    await game.call_tool("rp_session", action="set", world="Ice.", pin="Gulls lie.", macro_name="a", macro_value="b")
    await game.call_tool("rp_state", action="set", **STATE)
    await game.call_tool("rp_table", action="set", name="Sky", entries=["Sun", "Rain"])
    await game.call_tool("rp_random", dice="d6")
    await game.call_tool("map", **CASTLE_MAP)
    await game.call_tool("table_style", pace=5, line=["spiders"])
    await game.call_tool("write", path="plot.md", text="A plot.")
    await upload_asset(game, build_image(), kind="portrait", characters="Mara")
    await play_tool_call(game, model, "read", path="vault/CONTRACT.md")
    return UnpackedBundle(await download_export(game))


def list_changes(unpacked):
    changes = (change for event in unpacked.events for change in event["body"].get("changes", ()))
    return [change for change in changes if "value" in change]


def iter_type_mutations(value):
    """Yield copies of `value`, each with one nested element replaced by a value of another type."""
    yield 7 if isinstance(value, list | dict) else [[]]
    if isinstance(value, int | float):
        yield "1"
    if isinstance(value, list | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            for mutation in iter_type_mutations(value[key]):
                changed = copy.copy(value)
                changed[key] = mutation
                yield changed


async def is_rejected(rpd, unpacked):
    async with rpd.request_raw("POST", "/api/sessions/restore", data=unpacked.to_zip()) as response:
        return (await response.json()).get("error", {}).get("code") == "damaged_bundle"


async def test_a_value_of_the_wrong_type_anywhere_in_any_record_is_rejected(rpd, unpacked):
    accepted = []
    for change in list_changes(unpacked):
        valid_value = change["value"]
        for change["value"] in iter_type_mutations(valid_value):
            is_valid_flag_text = change["key"].startswith("flag/") and change["value"] == valid_value | {"value": "1"}
            if not (is_valid_flag_text or await is_rejected(rpd, unpacked)):
                accepted.append((change["collection"], change["value"]))
        change["value"] = valid_value
    assert accepted == []
    assert {change["collection"] for change in list_changes(unpacked)} == COLLECTIONS
    assert not await is_rejected(rpd, unpacked)


CORRUPTIONS = [
    ("tables", "sky", {"dice": "1d6"}),
    ("tables", "sky", {"dice": "many"}),
    ("tables", "sky", {"entries": []}),
    ("tables", "sky", {"entries": [{"min": n, "max": n, "text": "Sun"} for n in (2, 1)]}),
    ("tables", "sky", {"entries": [{"min": 1, "max": n, "text": "Sun"} for n in (-5, 2)]}),
    ("map", "place/", {"cell": [1, 2, 3]}),
    ("map", "place/", {"cell": [10**12, 0]}),
    ("map", "place/", {"height": 3}),
    ("map", "link/", {"length": 3}),
    ("style", "line:", {"kind": "wall"}),
    ("state", "counter/", {"value": True}),
]


async def test_an_inconsistent_record_is_rejected_with_its_collection_name(rpd, unpacked):
    for collection, key, fields in CORRUPTIONS:
        corrupted = copy.deepcopy(unpacked)
        change = next(
            candidate
            for candidate in list_changes(corrupted)
            if candidate["collection"] == collection and candidate["key"].startswith(key)
        )
        change["value"] |= fields
        error = await expect_api_error(rpd.request_json("POST", "/api/sessions/restore", corrupted.to_zip()))
        assert (error.code, f"in {collection}" in error.message) == ("damaged_bundle", True)


@pytest.mark.parametrize("dice", ["1d2*1000000000", "1d2-5", "1d2-1"])
async def test_a_table_is_restored_whatever_its_totals(rpd, game, dice):
    await game.call_tool("rp_table", action="set", name="Hoard", dice=dice, entries=["Gold", "Gems"])
    games = game, await restore_bundle(rpd, await download_export(game))
    original, restored = [await session.call_tool("rp_table", action="list", name="Hoard") for session in games]
    assert restored == original


async def test_a_plug_ins_records_pass(rpd, unpacked):
    list_changes(unpacked)[0].update(collection="omens", value=[1, {"a": None}])
    assert not await is_rejected(rpd, unpacked)
