"""The prompts sent to the DM after an import, in the campaign's language."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from rpd.game.characters import CHARACTERS, Character, Roster
from rpd.game.lore import book
from rpd.game.setting import SETTING
from rpd.loop.records import Records
from rpd.text import truncate_text

MAX_LISTED_NAMES = 20
MAX_NAME_TOKENS = 50
SAMPLE_CHARS = 300
# One Han character carries about as much information as four Latin letters.
LETTERS_PER_HAN = 4

_PROGRESS_TITLE = re.compile(
    r"\b(?:current(?:ly)? (?:status|state|location|quests?|goals?|party|time|date|scene|situation|equipment)"
    r"|inventory|story so far|quest log|active quests?|recap|progress|player (?:status|stats))\b"
    r"|[当當目]前(?:状态|狀態|位置|地点|地點|任务|任務|目标|目標|时间|時間|剧情|劇情|装备|裝備|物品)"
    r"|背包|物品[栏欄]|[状狀][态態][栏欄]|前情提要|[进進]度|任[务務](?:日志|日誌|列表)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ImportPrompts:
    start: str
    characters: str
    lore: str
    end: str
    then_play: str
    open_scene: str


ENGLISH_PROMPTS = ImportPrompts(
    start="Tidy the imported setting.",
    characters=(
        "- Read these characters with rp_character get: {}. Move what their description and personality say "
        "of looks, speech, habits and relations into appearance, speech, behavior and relations."
    ),
    lore=(
        "- Read these lore entries with rp_lore: {}. Where one records progress that play will change, such "
        "as belongings, quests or the story so far, record it with rp_state, then take it out of the lore."
    ),
    end="Keep the author's words and macros. Invent nothing, lose nothing, and tell no secret.",
    then_play="Do this first, without mentioning it. Then answer the players as usual.",
    open_scene="Open the first scene.",
)
CHINESE_PROMPTS = ImportPrompts(
    start="请整理导入的设定。",
    characters=(
        "- 用 rp_character get 查看这些角色：{}。把 description 和 personality 中关于外貌、说话方式、"
        "行为习惯和人际关系的内容，分别移到 appearance、speech、behavior 和 relations。"
    ),
    lore=(
        "- 用 rp_lore 查看这些世界书条目：{}。如果条目记录的是会随游戏变化的进度（如物品、任务、前情），"
        "就用 rp_state 记下，再从世界书中删去这部分。"
    ),
    end="保留作者的原话和宏。不要编造，不要遗漏，也不要向玩家透露。",
    then_play="先做完这些，不必提起，然后照常回应玩家。",
    open_scene="请开始第一幕。",
)


def build_tidy_prompt(records: Records) -> str:
    """Return "" if nothing needs tidying. This reads the whole world book, so call it in a worker thread."""
    characters = [
        character.name
        for character in Roster.from_records(records[CHARACTERS]).by_id.values()
        if _is_unsplit(character)
    ]
    entries = (section.entry for section in _get_world_book(records).index.sections.values())
    titles = [entry.title for entry in entries if entry.text and _PROGRESS_TITLE.search(entry.title)]
    prompts = select_prompts(records)
    task_templates = ((prompts.characters, characters), (prompts.lore, titles))
    tasks = [task.format(_format_names(names)) for task, names in task_templates if names]
    return "\n".join([prompts.start, *tasks, prompts.end]) if tasks else ""


def select_prompts(records: Records) -> ImportPrompts:
    characters = islice(Roster.from_records(records[CHARACTERS]).by_id.values(), MAX_LISTED_NAMES)
    sections = islice(_get_world_book(records).sections.values(), MAX_LISTED_NAMES)
    texts = [
        *records[SETTING].values(),
        *(
            text
            for character in characters
            for text in (character.description, character.personality, character.first_mes)
        ),
        *(section.entry.text for section in sections),
    ]
    sample = "".join(text[:SAMPLE_CHARS] for text in texts)
    han_count, kana_count, letter_count = (
        len(re.findall(script, sample)) for script in ("[一-鿿]", "[ぁ-ヺ]", "[A-Za-z]")
    )
    return (
        CHINESE_PROMPTS
        if han_count * LETTERS_PER_HAN > letter_count and han_count > kana_count * LETTERS_PER_HAN
        else ENGLISH_PROMPTS
    )


def _get_world_book(records: Records) -> book.WorldBook:
    return book.WorldBook.from_records(records[book.LORE])


def _is_unsplit(character: Character) -> bool:
    has_split_fields = character.appearance or character.speech or character.behavior or character.relations
    return bool(character.description or character.personality) and not (has_split_fields or character.player)


def _format_names(names: Iterable[str]) -> str:
    listed_names = islice(dict.fromkeys(names), MAX_LISTED_NAMES)
    return ", ".join(json.dumps(truncate_text(name, MAX_NAME_TOKENS), ensure_ascii=False) for name in listed_names)
