"""Helpers that call the HTTP import routes."""

from tests.support.cards import encode_json
from tests.support.client import GameClient


def _to_bytes(content):
    return content if isinstance(content, bytes) else encode_json(content)


async def import_file(game, content=b"", name="file", **query):
    return await game.post("/import", _to_bytes(content), name=name, **query)


async def preview_import(rpd, content=b"", **query):
    return await rpd.request_json("POST", "/api/import/preview", _to_bytes(content), params=query)


async def start_from_import(rpd, content=b"", **query):
    report = await rpd.request_json("POST", "/api/import/start", _to_bytes(content), params=query)
    return GameClient(rpd, report["id"]), report


def list_note_codes(report):
    return [note["code"] for note in report["notes"]]
