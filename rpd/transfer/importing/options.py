"""The options that a user selects for an import after its preview."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rpd.errors import Invalid, TooLarge
from rpd.formats.card_kind import CardKind
from rpd.formats.cards import Card
from rpd.game.macros import MAX_VALUE_LENGTH, parse_macro_name


@dataclass(frozen=True)
class ImportOptions:
    kind: CardKind | None = None
    greeting: int | None = None
    """An index into the card's greetings, including those classified as adverts."""
    macros: Mapping[str, str] = field(default_factory=dict)

    def resolve_kind(self, card: Card) -> CardKind:
        return self.kind or card.guess.kind

    def resolve_greeting(self, card: Card) -> str | None:
        if self.greeting is None:
            return card.default_greeting
        greeting_count = len(card.greetings)
        if not 0 <= self.greeting < greeting_count:
            message = f"There is no greeting {self.greeting}. The card has {greeting_count}, counted from 0."
            raise Invalid("greeting_not_found", message)
        return card.greetings[self.greeting].text

    def get_nonblank_macros(self) -> dict[str, str]:
        """Blank macros are omitted, so that they keep their current values."""
        if any(len(value) > MAX_VALUE_LENGTH for value in self.macros.values()):
            raise TooLarge("macro_too_long", f"A macro's value can have {MAX_VALUE_LENGTH:,} characters.")
        return {parse_macro_name(name): value.strip() for name, value in self.macros.items() if value.strip()}
