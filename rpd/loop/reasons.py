"""The reasons for including or omitting context that have parameters. The codes and parameter names are stored."""

from dataclasses import dataclass, field

ENGLISH_TEMPLATES = frozendict(
    clipped="{cause}; clipped from {size} to {tokens} tokens to fit the {kind} budget",
    cut="{cause}, but past the {kind} budget of {tokens} tokens",
    over="past the {kind} budget of {tokens} tokens",
    chance="constant at {percent}%",
    constant_cut="past the constants' budget of {tokens} tokens, so it fires by its keys; raise its order",
    input='key "{key}" in the input',
    recent='key "{key}" in a recent message',
    recursion='key "{key}" in the text of "{source}"',
    link='linked from "{source}"',
    quiet="the state {description}",
    named='"{name}" is named in the input',
    named_recently='"{name}" is named in a recent message',
    left_out="names what did not fit the {kind} budget",
    index_cut="only {shown} of {total} names fit {tokens} tokens",
    setting="{field} is set",
)


@dataclass(frozen=True)
class CodedReason:
    """The web app translates it with the message `inspector.reason.CODE`."""

    code: str
    parameters: dict[str, int | str | CodedReason] = field(hash=False)
    """`cause` is another reason."""

    def __str__(self) -> str:
        return ENGLISH_TEMPLATES[self.code].format_map(self.parameters)


type Reason = CodedReason | str
"""A reason without parameters is its English text, which is also its key under `inspector.fixed`."""


def split_reason(reason: Reason) -> tuple[str, CodedReason | None]:
    """Return the values of the fields `reason` and `coded_reason`."""
    return str(reason), reason if isinstance(reason, CodedReason) else None
