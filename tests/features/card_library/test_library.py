import io
import os

import pytest
from PIL import Image

from rpd.features.card_library import index
from tests.support.cards import (
    build_card,
    build_card_image,
    build_card_png,
    build_charx,
    build_world_entry,
    build_world_info,
    encode_json,
)
from tests.support.client import expect_api_error
from tests.support.imports import import_file, preview_import, start_from_import


@pytest.fixture
def cards_directory(rpd):
    return rpd.daemon.config.settings.cards_directory


def write_file(root, path, data):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(data)


async def get_listing(rpd, **query):
    return await rpd.request_json("GET", "/api/cards", params=query)


async def list_card_names(rpd, **query):
    return [entry["name"] for entry in (await get_listing(rpd, **query))["cards"]]


async def fetch_image(rpd, path, **query):
    async with rpd.request_raw("GET", path, params=query) as response:
        assert (response.status, response.content_type) == (200, "image/webp")
        return Image.open(io.BytesIO(await response.read()))


async def test_a_listed_card_reports_whether_it_has_a_thumbnail(rpd, cards_directory):
    card_with_icon = build_card(version=3, assets=[{"type": "icon", "name": "main", "uri": "embeded://a.png"}])
    write_file(cards_directory, "a.png", build_card_png(build_card()))
    write_file(cards_directory, "b.charx", build_charx(card_with_icon, {"a.png": build_card_image()}))
    write_file(cards_directory, "c.charx", build_charx(card_with_icon))
    write_file(cards_directory, "d.json", encode_json(build_card()))
    cards = (await get_listing(rpd))["cards"]
    assert [entry["has_picture"] for entry in cards] == [True, True, False, False]
    for entry in cards:
        async with rpd.request_raw("GET", "/api/cards/thumbnail", params={"card": entry["path"]}) as response:
            assert response.ok == entry["has_picture"]


async def test_cards_are_sorted_searched_and_paginated_with_directories_as_categories(rpd, cards_directory):
    assert await list_card_names(rpd) == []
    write_file(cards_directory, "sea/z.PNG", build_card_png(build_card("Ada", tags=["Pirate"])))
    write_file(cards_directory, "sea/north/b.json", encode_json(build_card("bo")))
    write_file(cards_directory, "seaside/c.charx", build_charx(build_card("林黛玉", description="葬花的人。")))
    write_file(cards_directory, "a.png", build_card_png(build_card("Zed", tags=["pirate"], description="A cook.")))
    listing = await get_listing(rpd, offset=1, limit=2)
    assert ([entry["path"] for entry in listing["cards"]], listing["total"]) == (["sea/north/b.json", "a.png"], 4)
    assert [tuple(entry.values()) for entry in listing["categories"]] == [
        ("sea", 2),
        ("sea/north", 1),
        ("seaside", 1),
    ]
    assert await list_card_names(rpd, category="sea") == ["Ada", "bo"]
    assert await list_card_names(rpd, q="PIRATE captain") == ["Ada"]
    assert await list_card_names(rpd, q="葬花") == ["林黛玉"]


async def test_non_card_files_are_reported_without_failing_the_listing(rpd, cards_directory):
    invalid_files = {
        "book.json": build_world_info(build_world_entry()),
        "cut.png": build_card_png()[:-60],
        "plain.png": build_card_image(),
    }
    for path, data in {**invalid_files, "good.png": build_card_png(), "readme.txt": b"Hi", "._good.png": b"\0"}.items():
        write_file(cards_directory, path, data)
    listing = await get_listing(rpd)
    assert listing["total"] == 1
    assert [entry["path"] for entry in listing["unreadable"]] == list(invalid_files)
    assert len({entry["message"] for entry in listing["unreadable"]}) == 3
    codes = [entry["code"] for entry in listing["unreadable"]]
    assert codes == ["not_a_card", "broken_png", "picture_without_card"]


async def test_only_changed_files_are_read_again_even_after_a_restart(rpd, cards_directory, monkeypatch):
    for name in "ABC":
        write_file(cards_directory, f"{name}.png", build_card_png(build_card(name)))
    await get_listing(rpd)
    await rpd.restart()
    parsed_names, summarise = [], index.summarize_card
    monkeypatch.setattr(index, "summarize_card", lambda name, file: parsed_names.append(name) or summarise(name, file))
    write_file(cards_directory, "A.png", build_card_png(build_card("D")))
    os.utime(cards_directory / "A.png", (1, 1))
    (cards_directory / "B.png").unlink()
    assert (await list_card_names(rpd), parsed_names) == (["C", "D"], ["A.png"])


async def test_a_corrupt_index_is_rebuilt(rpd, cards_directory, home):
    write_file(cards_directory, "a.png", build_card_png())
    await get_listing(rpd)
    (index_path,) = (home / "cache" / "cards").iterdir()
    index_path.write_bytes(b"{")
    await rpd.restart()
    assert await list_card_names(rpd) == ["Mara Venn"]


async def test_the_root_can_change_while_rpd_runs(rpd, cards_directory, tmp_path):
    write_file(cards_directory, "a.png", build_card_png(build_card("Old")))
    write_file(tmp_path / "elsewhere", "a.png", build_card_png(build_card("New")))
    assert await list_card_names(rpd) == ["Old"]
    await rpd.daemon.config.update_settings({"cards_root": str(tmp_path / "elsewhere")})
    assert await list_card_names(rpd) == ["New"]


async def test_only_card_files_inside_the_root_are_served(rpd, cards_directory, tmp_path):
    external_directory = tmp_path / "outside"
    write_file(external_directory, "a.png", build_card_png())
    write_file(cards_directory, "inside.png", build_card_png())
    write_file(cards_directory, "notes.txt", build_card_png())
    write_file(cards_directory, "book.json", build_world_info(build_world_entry()))
    (cards_directory / "same.png").symlink_to(cards_directory / "inside.png")
    (cards_directory / "link.png").symlink_to(external_directory / "a.png")
    (cards_directory / "folder").symlink_to(external_directory)
    (cards_directory / "circle").symlink_to(cards_directory)
    listing = await get_listing(rpd)
    assert sorted(entry["path"] for entry in listing["cards"]) == ["inside.png", "same.png"]
    assert [entry["path"] for entry in listing["unreadable"]] == ["book.json", "folder", "link.png"]
    escaping_paths = [
        os.path.relpath(external_directory / "a.png", cards_directory),
        str(external_directory / "a.png"),
        "link.png",
        "folder/a.png",
    ]
    for path in [*escaping_paths, "notes.txt", "missing.png", "a\0.png", "book.json"]:
        code = "not_a_card" if path == "book.json" else "card_not_found"
        assert (await expect_api_error(preview_import(rpd, card=path))).code == code
        assert (
            await expect_api_error(rpd.request_json("GET", "/api/cards/thumbnail", params={"card": path}))
        ).code == code


async def test_a_thumbnail_is_downscaled_and_refreshed_when_its_file_changes(rpd, cards_directory, home):
    write_file(cards_directory, "a.png", build_card_png(image=build_card_image(size=(1000, 1500))))
    assert (await fetch_image(rpd, "/api/cards/thumbnail", card="a.png")).size == (320, 480)
    assert len(list((home / "cache" / "thumbnails").iterdir())) == 1
    write_file(cards_directory, "a.png", build_card_png(image=build_card_image(size=(20, 10))))
    assert (await fetch_image(rpd, "/api/cards/thumbnail", card="a.png")).size == (20, 10)


@pytest.mark.parametrize(
    "data", [encode_json(build_card()), build_card_png().replace(b"IDAT", b"JUNK")], ids=["none", "damaged"]
)
async def test_a_card_without_a_usable_image_has_no_thumbnail(rpd, cards_directory, data):
    write_file(cards_directory, "a.png", data)
    assert (
        await expect_api_error(rpd.request_json("GET", "/api/cards/thumbnail", params={"card": "a.png"}))
    ).code == "no_picture"


async def test_a_game_started_from_a_library_card_keeps_its_image_as_the_cover(rpd, cards_directory):
    write_file(cards_directory, "sea/mara.png", build_card_png(image=build_card_image(size=(30, 40))))
    game, report = await start_from_import(rpd, card="sea/mara.png")
    await import_file(game, build_card_png(build_card("Bo"), image=build_card_image(size=(5, 5))))
    await rpd.restart()
    assert report["name"] == (await game.get())["title"] == "Mara Venn"
    assert (await fetch_image(rpd, f"{game.path}/cover")).size == (30, 40)
