"""Detect card greetings that are adverts."""

import re

MAX_ADVERT_CHARS = 3000
MIN_PROMOTION_RATIO = 0.4

_MARKUP = re.compile(r"!\[[^\]\n]{0,200}\]\([^)\s]{0,500}\)|<(?:img|audio|video|source|link)\b[^<>]*>", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")
# Contact details: a URL, a handle or a group number.
_CONTACT = re.compile(
    r"https?://\S+|\bwww\.\S+|(?<![a-z0-9-])[a-z0-9-]+\.(?:com|net|org|io|gg|me|ai|cn|cc|top|xyz|app|vip)"
    r"(?![a-z])\S*|(?<!\w)@\w{4,}|(?:群|qq|微信|vx)[^\n\d]{0,6}\d{5,}",
    re.I,
)
# Terms about card distribution, which are rare in stories.
_DISTRIBUTION_TERMS = (
    r"\b(?:subscribe|(?:more|latest|free) (?:\w+ )?(?:cards|bots)|this (?:card|bot|character)|character cards"
    r"|repost|resell|discord|patreon|telegram|promo code|free trial)"
    r"|[订訂][阅閱]|[加进進]群|交流群|群[号號]|公[众眾][号號]|角色卡|本卡|倒[卖賣]|[转轉][载載]"
)
# Calls to action, which count only if the text also has contact details.
_CALL_TO_ACTION_TERMS = (
    r"\b(?:download|follow (?:me|us)|join (?:my|our|us)|visit|check out|support (?:me|us)|sign up|donate"
    r"|discount|premium|unlimited|for free|more characters|no filter|(?:play|chat|try it) now)"
    r"|下[载載]|[关關]注|加入|[频頻]道|官[网網]|[网網][站址]|[访訪][问問]|[注註][册冊]|免[费費]|[优優]惠"
    r"|[赞贊]助|更多"
)
_DISTRIBUTION_TERM = re.compile(_DISTRIBUTION_TERMS, re.I)
_PROMOTION_TERM = re.compile(f"{_DISTRIBUTION_TERMS}|{_CALL_TO_ACTION_TERMS}", re.I)


def is_advert(greeting: str) -> bool:
    """Require `MIN_PROMOTION_RATIO` of the text to be promotion, so that a story with an author link is kept."""
    if len(greeting) > MAX_ADVERT_CHARS:
        return False
    text = _MARKUP.sub("", greeting).strip()
    if _CONTACT.search(text):
        is_promotional = bool(_PROMOTION_TERM.search(text)) or not _CONTACT.sub("", text).strip()
    else:
        is_promotional = len(set(_DISTRIBUTION_TERM.findall(text.lower()))) >= 2
    if not is_promotional:
        return False
    promotional_sentences = [
        sentence
        for sentence in _SENTENCE_END.split(text)
        if _CONTACT.search(sentence) or _PROMOTION_TERM.search(sentence)
    ]
    return sum(map(len, promotional_sentences)) >= MIN_PROMOTION_RATIO * len(text)
