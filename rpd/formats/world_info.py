"""Writing lore as a SillyTavern world-info file."""

import json
from collections.abc import Sequence
from typing import Any

from rpd.formats.lorebooks import LOGICS
from rpd.game.lore.entry import LoreEntry


def write_world_info(name: str, entries: Sequence[LoreEntry]) -> bytes:
    header = {"name": name, "recursive_scanning": any(entry.recursive for entry in entries)}
    # One entry on each line: readable, and no single `json.dumps` call holds the GIL for long.
    rows = ",\n".join(f'"{uid}": {_dump_json(_serialize_entry(uid, entry))}' for uid, entry in enumerate(entries))
    return f'{_dump_json(header).removesuffix("}")}, "entries": {{\n{rows}\n}}}}\n'.encode()


def _dump_json(value: dict[str, Any]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _serialize_entry(uid: int, entry: LoreEntry) -> dict[str, Any]:
    return {
        "uid": uid,
        "displayIndex": uid,
        "comment": entry.title,
        "addMemo": True,
        "content": entry.text,
        # In SillyTavern an entry without keys never fires; in rpd its title is the key.
        "key": entry.keys or ([] if entry.constant else [entry.title]),
        "keysecondary": entry.secondary,
        "selective": True,
        "selectiveLogic": LOGICS.index(entry.logic),
        "constant": entry.constant,
        "order": entry.order,
        "position": 0,
        "probability": entry.prob,
        "useProbability": True,
        "disable": entry.disabled,
        "caseSensitive": entry.case_sensitive,
        "matchWholeWords": entry.whole_words,
        "preventRecursion": not entry.recursive,
        "excludeRecursion": entry.no_recursion,
        "delayUntilRecursion": entry.only_recursion,
        "extensions": {"rpd_links": entry.links} if entry.links else {},
    }
