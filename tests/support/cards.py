"""Builders for cards, lorebooks, chats and their container files. They share no code with rpd's readers."""

import base64
import io
import json
import struct
import zipfile
import zlib

from PIL import Image


def encode_json(value):
    return json.dumps(value).encode()


def build_card(name="Mara Venn", *, version=2, entries=None, **fields):
    """Return a card's JSON value. `entries` are built with `build_book_entry`."""
    data = {
        "name": name,
        "description": "{{char}} is captain of the Gull.",
        "personality": "",
        "scenario": "",
        "first_mes": "Welcome aboard, {{user}}.",
        "mes_example": "",
        **fields,
    }
    if entries is not None:
        data["character_book"] = {"entries": entries}
    if version == 1:
        return data
    return {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": data}


def build_book_entry(keys=("harbour",), content="The harbour freezes in winter.", **fields):
    """Return an entry for a card's `character_book`."""
    return {"keys": list(keys), "content": content, "enabled": True, "insertion_order": 100, **fields}


def build_world_entry(keys=("harbour",), content="The harbour freezes in winter.", **fields):
    """Return an entry for a SillyTavern world-info file."""
    return {"key": list(keys), "content": content, "disable": False, "order": 100, **fields}


def build_world_info(*entries, **fields):
    return encode_json({"entries": {str(uid): {"uid": uid, **row} for uid, row in enumerate(entries)}, **fields})


def build_chat_message(text, *, player=False, **fields):
    return {"name": "Ash" if player else "Mara Venn", "is_user": player, "mes": text, **fields}


def build_chat(*messages, **header):
    header_row = {"user_name": "Ash", "character_name": "Mara Venn", "chat_metadata": {}, **header}
    return b"".join(encode_json(row) + b"\n" for row in (header_row, *messages))


def build_card_image(kind="PNG", size=(8, 12), colour="teal"):
    output = io.BytesIO()
    Image.new("RGB", size, colour).save(output, kind)
    return output.getvalue()


def build_png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def build_text_chunk(keyword, text, kind="tEXt"):
    """`kind` is tEXt, zTXt, iTXt, or iTXt+z for a compressed iTXt."""
    body = {
        "tEXt": lambda: text,
        "zTXt": lambda: b"\0" + zlib.compress(text),
        "iTXt": lambda: b"\0\0en\0\0" + text,
        "iTXt+z": lambda: b"\1\0en\0\0" + zlib.compress(text),
    }[kind]()
    return build_png_chunk(kind[:4].encode(), keyword.encode() + b"\0" + body)


def build_card_chunk(value, keyword="chara", kind="tEXt"):
    return build_text_chunk(keyword, base64.b64encode(encode_json(value)), kind)


def build_png(*, before=(), after=(), image=None):
    """Return a PNG with the chunks `before` and `after` inserted around its image data."""
    image = image or build_card_image()
    header_end, pixels_end = 33, len(image) - 12
    return b"".join([image[:header_end], *before, image[header_end:pixels_end], *after, image[pixels_end:]])


def build_card_png(value=None, *, image=None):
    return build_png(after=[build_card_chunk(value or build_card())], image=image)


def build_zip(files, compression=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


def build_charx(value=None, files=None):
    return build_zip({"card.json": encode_json(value or build_card(version=3)), **(files or {})})
