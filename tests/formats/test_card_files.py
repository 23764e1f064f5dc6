import base64
import io
import json

import pytest
from PIL import Image

from rpd.errors import RpdError
from rpd.formats import card_files, lenient_json
from rpd.formats import png as png_reader
from rpd.formats.card_summary import summarize_card
from rpd.formats.reader import read_file
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_card_chunk,
    build_card_image,
    build_card_png,
    build_charx,
    build_png,
    build_text_chunk,
    build_world_entry,
    build_world_info,
    build_zip,
    encode_json,
)

ICON = {"type": "icon", "name": "main", "uri": "embeded://assets/face.webp"}


def list_warning_codes(result):
    return [note.code for note in result.notes]


def get_error_code(data, name="file.png"):
    with pytest.raises(RpdError) as exc_info:
        read_file(name, data)
    return exc_info.value.code


@pytest.mark.parametrize("kind", ["tEXt", "zTXt", "iTXt", "iTXt+z"])
@pytest.mark.parametrize("position", ["before", "after"])
def test_a_card_is_found_in_any_text_chunk_type_and_position(kind, position):
    chunks = [build_text_chunk("Software", b"paint"), build_card_chunk(build_card("暮羽"), kind=kind)]
    assert read_file("x.png", build_png(**{position: chunks})).name == "暮羽"


def test_ccv3_wins_over_an_earlier_chara():
    data = build_png(
        before=[build_card_chunk(build_card("Old"))], after=[build_card_chunk(build_card("New", version=3), "ccv3")]
    )
    assert read_file("x.png", data).name == "New"


def test_a_truncated_ccv3_falls_back_to_chara_with_a_warning():
    data = build_png(
        after=[build_card_chunk(build_card("Old")), build_card_chunk(build_card("New", version=3), "ccv3")]
    )[:-60]
    result = read_file("x.png", data)
    assert (result.name, list_warning_codes(result)) == ("Old", ["png_cut_off", "card_chunk_damaged"])


@pytest.mark.parametrize("truncated_bytes", [5, 12, 16])
def test_a_truncated_tail_is_tolerated(truncated_bytes):
    assert read_file("x.png", build_card_png()[:-truncated_bytes]).card.picture == build_card_image()


def test_the_extracted_image_contains_no_card_data():
    assert read_file("x.png", build_card_png()).card.picture == build_card_image()


def test_base64_may_lack_its_padding():
    text = base64.b64encode(b'{"name":"Al"}').rstrip(b"=")
    assert read_file("x.png", build_png(after=[build_text_chunk("Chara", text)])).name == "Al"


def test_the_format_is_detected_from_content_not_file_name():
    assert read_file("x.json", build_card_png()).card.picture
    assert read_file("x.png", encode_json(build_card())).card.picture is None


def test_charx_gives_its_main_icon_and_names_the_other_assets():
    assets = [{"type": "icon", "name": "angry", "uri": "https://example.com/a.png"}, ICON]
    result = read_file(
        "x.charx", build_charx(build_card(assets=assets), {"assets/face.webp": build_card_image("WEBP")})
    )
    assert result.card.picture == build_card_image("WEBP")
    assert [(note.code, note.examples) for note in result.notes] == [("assets_ignored", ("angry",))]


def test_an_icon_that_is_not_an_image_is_ignored():
    result = read_file("x.charx", build_charx(build_card(assets=[ICON]), {"assets/face.webp": b"<svg onload=x>"}))
    assert (result.card.picture, list_warning_codes(result)) == (None, ["assets_ignored"])


def test_an_icon_may_be_a_data_uri():
    uri = "data:image/png;base64," + base64.b64encode(build_card_image()).decode()
    assert (
        read_file("x.json", encode_json(build_card(assets=[{**ICON, "uri": uri}]))).card.picture == build_card_image()
    )


def test_charx_is_read_from_a_subdirectory_and_when_appended_to_a_jpeg():
    assert read_file("x.zip", build_zip({"Mara/card.json": encode_json(build_card())})).name == "Mara Venn"
    assert read_file("x.jpg", build_card_image("JPEG") + build_charx()).name == "Mara Venn"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_json_with_windows_encodings_and_crlf_is_parsed(encoding):
    text = json.dumps(build_card("暮羽"), ensure_ascii=False, indent=2).replace("\n", "\r\n")
    result = read_file("x.json", text.encode(encoding))
    assert (result.card.description, result.card.json) == ("暮羽 is captain of the Gull.", text)


INVALID_FILES = [
    (build_card_image(), "picture_without_card"),
    (build_card_image("JPEG"), "picture_without_card"),
    (build_card_image("WEBP"), "picture_without_card"),
    (build_card_png()[:40], "broken_png"),
    (build_card_png()[:-40], "broken_png"),
    (build_png(after=[build_text_chunk("chara", b"not a card")]), "broken_png"),
    (build_png(after=[build_card_chunk([1, 2])]), "broken_png"),
    (build_charx()[:-20], "broken_archive"),
    (build_charx(files={"../x": b""}), "archive_escapes"),
    (build_zip({"notes.txt": b""}), "archive_without_card"),
    (encode_json(build_card())[:-5], "broken_json"),
    (encode_json(build_card()) + encode_json(build_card()), "broken_json"),
    (b"[" * 100_000, "too_deep"),
    (b'{"name": "x", "description": ' + b"[" * 200 + b"]" * 200 + b"}", "too_deep"),
    (b'{"temperature": 1}', "unknown_format"),
    (encode_json(build_card("x" * 501)), "name_too_long"),
    (b"Dear diary", "unknown_format"),
    (b" \r\n", "empty_file"),
    ("## 客栈\n很大".encode("gbk"), "not_text"),
]


@pytest.mark.parametrize(("data", "code"), INVALID_FILES, ids=[code for _, code in INVALID_FILES])
def test_each_invalid_file_has_a_specific_error_code(data, code):
    assert get_error_code(data) == code


def test_json_copied_with_its_code_fence_is_read():
    assert read_file("x.txt", b"```json\r\n" + encode_json(build_card()) + b"\r\n```\r\n").name == "Mara Venn"


def test_a_json_file_with_a_leading_comment_raises_broken_json():
    assert get_error_code(b"// mine\n" + encode_json(build_card()), "x.json") == "broken_json"


def test_a_png_text_bomb_is_rejected():
    bomb = build_text_chunk("chara", bytes(png_reader.MAX_TEXT_BYTES + 1), "zTXt")
    assert get_error_code(build_png(after=[bomb])) == "png_text_too_large"


@pytest.mark.parametrize(
    ("module", "limit", "data", "code"),
    [
        (card_files, "MAX_CHARX_BYTES", build_charx(), "archive_too_large"),
        (card_files, "MAX_FILE_BYTES", build_card_png(), "file_too_large"),
        (lenient_json, "MAX_VALUES", encode_json(build_card()), "file_too_large"),
        (png_reader, "MAX_CHUNKS", build_card_png(), "file_too_large"),
    ],
    ids=["charx", "file", "values", "chunks"],
)
def test_input_past_a_limit_is_rejected(monkeypatch, module, limit, data, code):
    monkeypatch.setattr(module, limit, 2)
    assert get_error_code(data) == code


@pytest.mark.parametrize("pack", [encode_json, build_card_png, build_charx])
def test_a_summary_lists_a_card_in_any_container(pack):
    value = build_card(
        description="<b>{{char}}</b> sails with <user>. " + "Far. " * 200,
        tags=["sea"],
        creator="anon",
        alternate_greetings=["Ahoy."],
        entries=[build_book_entry()] * 3,
    )
    summary = summarize_card("x", io.BytesIO(pack(value)))
    assert (summary.name, summary.kind, summary.tags) == ("Mara Venn", "character", ("sea",))
    assert (summary.creator, summary.lore_entries, summary.greetings) == ("anon", 3, 2)
    assert summary.blurb.startswith("Mara Venn sails with <user>. Far.")
    assert len(summary.blurb) < 210


def test_a_summary_does_not_read_the_pixels():
    class ByteCountingStream(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    noise = io.BytesIO()
    Image.effect_noise((500, 500), 100).save(noise, "PNG")
    file = ByteCountingStream(build_card_png(image=noise.getvalue()))
    summarize_card("x.png", file)
    assert file.total < 1000 < len(noise.getvalue()) / 100


def test_a_lorebook_has_no_summary():
    with pytest.raises(RpdError) as exc_info:
        summarize_card("x.json", io.BytesIO(build_world_info(build_world_entry(), name="Isles", description="A book")))
    assert exc_info.value.code == "not_a_card"
