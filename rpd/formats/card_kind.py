"""Classify a card heuristically as a character, a storybook, or a description of the narrator."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import re2


class CardKind(StrEnum):
    CHARACTER = "character"
    STORYBOOK = "storybook"
    DM = "dm"


@dataclass(frozen=True, slots=True)
class CardClassification:
    kind: CardKind
    signals: tuple[str, ...] = ()
    """For a DM card, the phrases that matched."""

    @property
    def reason(self) -> str:
        if self.kind is CardKind.DM:
            return "It describes the narrator: " + ", ".join(f"“{signal}”" for signal in self.signals) + "."
        if self.kind is CardKind.STORYBOOK:
            return "It has neither a description nor a personality."
        return "It has a description or a personality."


_SUBJECT = r"(?:\byou|\bthe ai|\bthe assistant|\{\{char\}\})"
_SUBJECT_ZH = r"(?:你|\bai|\{\{char\}\})"
_ROLE = r"(?:game[ -]?master|dungeon[ -]?master|narrator|gm|dm)"
_ROLE_ZH = (
    r"(?:(?:游戏|遊戲|跑团|跑團|trpg|桌游|故事|冒险|冒險)的?(?:主持人|主持者|管理员|管理員)"
    r"|地下城主|守秘人|旁白|[叙敘][述事]者|\b(?:gm|dm|kp)\b)"
)
_STRONG_PATTERNS = (
    rf"{_SUBJECT}(?:['’]re| are| is| will be|(?: will)? (?:act|serve|play)s?(?: as| the role of)?)"
    rf"(?: (?:the|an?|our|my|this|\{{\{{user\}}\}}['’]s)(?: (?:[\w-]{{4,}}|ai|rpg|d&d|5e),?){{0,3}})?"
    rf" {_ROLE}(?:[^\w'’]|$)",
    r"\b(?:play|control|voice|portray)s? (?:as )?(?:all|every|each)(?: of)?(?: the)?(?: other)?"
    r" (?:npcs?|non-player characters?)\b",
    rf"{_SUBJECT} (?:is|are) not an? (?:single |specific )?character\b",
    rf"{_SUBJECT_ZH} ?(?:将|將|现在|現在|要|需要)?(?:是|扮演|作为|作為|担任|擔任)"
    rf"(?:[^。，,.\n不]{{0,14}}{_ROLE_ZH}|(?:一[个個位名])?主持人)(?:[^的]|$)",
    r"(?:扮演|控制|操控)(?:[^。，,.\n]{0,10})(?:所有|全部|一切)的?(?:其他)? ?(?:npc|非玩家角色)",
    rf"{_SUBJECT_ZH} ?不是(?:一个|一個)?(?:具体的?|具體的?|单一的?|單一的?)?角色",
)
# Each group is one signal, however many of its words occur.
_WEAK_PATTERNS = (
    rf"\b{_ROLE}\b|\bstoryteller\b|{_ROLE_ZH}|主持人",
    r"\bnpcs?\b|\bnon-player characters?\b|非玩家角色",
    r"\b(?:narrates?|describes?) the (?:world|story|scenes?|surroundings|environment|outcomes?)\b"
    r"|描[述写寫](?:场景|場景|环境|環境)",
    r"\b(?:advances?|drives?) the (?:plot|story)\b|推[动動进進](?:剧情|劇情|故事|情节|情節)",
    r"\b(?:text[ -](?:based )?(?:adventure|rpg|game)|trpg|ttrpg|tabletop)\b"
    r"|文字(?:冒险|冒險|游戏|遊戲)|跑[团團]",
    r"\b(?:(?:skill|ability) checks?|dice rolls?|rolls? (?:the )?dice)\b|[掷擲投]骰|[检檢]定",
)
# RE2 scans a long description many times faster than `re`, which matters when listing a library.
_STRONG_SIGNAL = re2.compile(("(?i)" + "|".join(_STRONG_PATTERNS)).encode())
_WEAK_SIGNAL = re2.compile(("(?i)" + "|".join(f"({group})" for group in _WEAK_PATTERNS)).encode())


def classify_card(name: str, persona: str, tags: Iterable[str]) -> CardClassification:
    """One strong signal or two weak ones make a DM card. `persona` is the description and personality."""
    if not persona.strip():
        return CardClassification(CardKind.STORYBOOK)
    for verb in (" is ", " acts ", " serves ", " will ", "是", "不是"):
        persona = persona.replace(name + verb, "{{char}}" + verb)
    if strong_match := _STRONG_SIGNAL.search(persona.encode()):
        return CardClassification(CardKind.DM, (strong_match[0].decode().rstrip(" \n.,;:!。，；：！"),))
    weak_signals: dict[int, str] = {}
    for signal in _WEAK_SIGNAL.finditer("\n".join([name, persona, *tags]).encode()):
        weak_signals.setdefault(signal.lastindex, signal[0].decode())
        if len(weak_signals) == 2:
            return CardClassification(CardKind.DM, tuple(weak_signals.values()))
    return CardClassification(CardKind.CHARACTER)
