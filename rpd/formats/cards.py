"""Parse character cards (V1, V2, V3 and Pygmalion)."""

from dataclasses import dataclass

from rpd.formats.adverts import is_advert
from rpd.formats.card_kind import CardClassification, classify_card
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject, coerce_to_text

NAME_KEYS = ("name", "charname", "chname")
DESCRIPTION_KEYS = ("description", "charpersona")
SCENARIO_KEYS = ("scenario", "worldscenario")
FIRST_GREETING_KEYS = ("firstmes", "chargreeting")
EXAMPLES_KEYS = ("mesexample", "exampledialogue")
CREATOR_NOTES_KEYS = ("creatornotes", "creatorcomment")

_REGEX_SCRIPTS = ("regexscripts", "customscripts")
_OTHER_SCRIPTS = ("tavernhelperscripts", "tavernhelper", "triggerscript", "virtualscript")
# These extensions are either supported or irrelevant to the story.
_KNOWN_EXTENSIONS = {"depthprompt", "world", "fav", "talkativeness", "chub", *_REGEX_SCRIPTS, *_OTHER_SCRIPTS}


@dataclass(frozen=True, slots=True)
class Greeting:
    text: str
    is_advert: bool = False


@dataclass(frozen=True, slots=True)
class Card:
    name: str
    nickname: str
    guess: CardClassification
    description: str
    personality: str
    scenario: str
    examples: str
    instructions: str
    """The system prompt, the post-history instructions and the character's note."""
    creator: str
    creator_notes: str
    """For display only. Never include it in a prompt."""
    tags: tuple[str, ...]
    greetings: tuple[Greeting, ...]
    json: str
    """The card's original JSON, with raw NUL characters removed."""
    picture: bytes | None

    @property
    def default_greeting(self) -> str | None:
        """The first greeting that is not an advert, used unless the user selects another."""
        return next((greeting.text for greeting in self.greetings if not greeting.is_advert), None)


def is_card(fields: LenientJsonObject) -> bool:
    if (
        fields.get_value("characterbook", "personality", "charpersona", *SCENARIO_KEYS, *FIRST_GREETING_KEYS)
        is not None
    ):
        return True
    if fields.get_value("entries") is not None:
        return False
    return fields.get_text("spec").startswith("chara_card") or bool(
        fields.get_value(*NAME_KEYS) and fields.get_value(*DESCRIPTION_KEYS)
    )


def get_card_book(fields: LenientJsonObject) -> LenientJsonObject:
    book = fields.get_value("characterbook")
    return LenientJsonObject({"entries": book} if isinstance(book, list) else book)


def create_card_normalizer(
    fields: LenientJsonObject, fallback_name: str, warnings: ImportWarnings
) -> tuple[str, CardTextNormalizer]:
    """Return the card's name and its text normalizer. In V3, a nickname replaces the name in macros."""
    name = CardTextNormalizer(warnings, fallback_name).normalize_line(fields.get_value(*NAME_KEYS)) or fallback_name
    return name, CardTextNormalizer(
        warnings,
        CardTextNormalizer(warnings, name).normalize_line(fields.get_value("nickname")) or name,
        extract_comments=True,
    )


def read_card(
    fields: LenientJsonObject, name: str, normalizer: CardTextNormalizer, json: str, image: bytes | None
) -> Card:
    _report_unsupported_extensions(fields, normalizer.warnings)
    tags = read_tags(fields, normalizer)
    return Card(
        name=name,
        nickname=normalizer.normalize_line(fields.get_value("nickname")),
        guess=infer_card_kind(fields, name, tags),
        description=normalizer(fields.get_value(*DESCRIPTION_KEYS)),
        personality=normalizer(fields.get_value("personality")),
        scenario=normalizer(fields.get_value(*SCENARIO_KEYS)),
        examples=normalizer(fields.get_value(*EXAMPLES_KEYS)),
        instructions=_read_instructions(fields, normalizer),
        creator=normalizer.normalize_line(fields.get_value("creator")),
        creator_notes=_read_creator_notes(fields, normalizer),
        tags=tags,
        greetings=_read_greetings(fields, normalizer),
        json=json,
        picture=image,
    )


def infer_card_kind(fields: LenientJsonObject, name: str, tags: tuple[str, ...]) -> CardClassification:
    # Classify before `{{char}}` is expanded, because the macro identifies a sentence's subject.
    persona = CardTextNormalizer(ImportWarnings()).sanitize_text(
        [fields.get_value(*DESCRIPTION_KEYS), fields.get_value("personality")]
    )
    return classify_card(name, persona, tags)


def read_tags(fields: LenientJsonObject, normalizer: CardTextNormalizer) -> tuple[str, ...]:
    raw_tags = fields.get_value("tags")
    tags = raw_tags.split(",") if isinstance(raw_tags, str) else fields.get_list("tags")
    return tuple(dict.fromkeys(filter(None, map(normalizer.normalize_line, tags))))


def list_greeting_texts(fields: LenientJsonObject) -> list[str]:
    values = [fields.get_value(*FIRST_GREETING_KEYS), *fields.get_list("alternategreetings")]
    texts = map(coerce_to_text, [*values, *fields.get_list("grouponlygreetings")])
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))


def _read_greetings(fields: LenientJsonObject, normalizer: CardTextNormalizer) -> tuple[Greeting, ...]:
    greetings = tuple(Greeting(text, is_advert(text)) for text in map(normalizer, list_greeting_texts(fields)) if text)
    for greeting in greetings:
        if greeting.is_advert:
            normalizer.warnings.add_warning("advert_skipped", greeting.text)
    return greetings


def _read_instructions(fields: LenientJsonObject, normalizer: CardTextNormalizer) -> str:
    depth_prompt = normalizer(fields.get_object("extensions").get_object("depthprompt").get_value("prompt"))
    if depth_prompt:
        normalizer.warnings.add_warning("depth_prompt")
    return _join_paragraphs(
        normalizer(fields.get_value("systemprompt")),
        normalizer(fields.get_value("posthistoryinstructions")),
        depth_prompt,
    )


def _read_creator_notes(fields: LenientJsonObject, normalizer: CardTextNormalizer) -> str:
    versions = [fields.get_value(*CREATOR_NOTES_KEYS), *fields.get_list("creatornotesmultilingual")]
    return _join_paragraphs(*map(normalizer, versions))


def _join_paragraphs(*texts: str) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _report_unsupported_extensions(fields: LenientJsonObject, warnings: ImportWarnings) -> None:
    extensions = fields.get_object("extensions")
    for container in (extensions, extensions.get_object("risuai")):
        for name in _REGEX_SCRIPTS:
            for script in container.get_list(name):
                warnings.add_warning("regex_scripts", LenientJsonObject(script).get_text("scriptname", "comment"))
        for name in _OTHER_SCRIPTS:
            if any(container.get_list(name)):
                warnings.add_warning("javascript", name)
    if extensions.get_value("world") and not get_card_book(fields).get_value("entries"):
        warnings.add_warning("linked_lorebook", extensions.get_text("world"))
    for name, value in extensions.values.items():
        if value and name not in _KNOWN_EXTENSIONS:
            warnings.add_warning("extensions_ignored", name)
