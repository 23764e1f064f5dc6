"""The delimiters of inline reasoning, as the parsers of llama.cpp and vLLM define them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MarkerPair:
    start: str
    end: str
    kind: Literal["reasoning", "phrase", "context"] = "reasoning"
    """A chat template may supply the `start` of a `reasoning` pair, so its `end` also counts alone.

    A `phrase` can occur in dialogue, so it counts only at the start of a reply.
    A `context` pair delimits an echo of text that rpd injected.
    """


XML_TAG_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
MARKER_PAIRS = (
    *(
        MarkerPair(f"<{spelling}>", f"</{spelling}>")
        for name in XML_TAG_NAMES
        for spelling in (name, name.title(), name.upper())
    ),
    MarkerPair("<|channel>thought", "<channel|>"),  # Gemma 4
    MarkerPair("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
    MarkerPair("[THINK]", "[/THINK]"),  # Mistral
    MarkerPair("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    MarkerPair("◁think▷", "◁/think▷"),  # Kimi VL
    MarkerPair("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    MarkerPair("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    MarkerPair("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", "phrase"),  # Apriel
    MarkerPair("Here is my thought process:", "Here is my response:", "phrase"),  # Granite
    MarkerPair("Here's my thought process:", "Here's my response:", "phrase"),
    MarkerPair("<context ", "</context>", "context"),
    MarkerPair("<context>", "</context>", "context"),
)
# End markers that classify all preceding text as reasoning when no start marker was received.
IMPLICIT_END_MARKERS = frozenset(
    {pair.end for pair in MARKER_PAIRS if pair.kind == "reasoning"} | {"[BEGIN FINAL RESPONSE]"}
)
# Tokens that enclose the answer after a reasoning block. They are removed and their content is kept.
ANSWER_DELIMITERS = frozenset(
    {
        "<answer>",
        "</answer>",
        "<response>",
        "</response>",
        "<|START_RESPONSE|>",
        "<|END_RESPONSE|>",
        "<|START_TEXT|>",
        "<|END_TEXT|>",
        "<|open|>response<|sep|>",
        "<|close|>response<|sep|>",
        "<|close|>message<|sep|>",
        "<|start|>assistant",
        "<|end|>",
        "<|return|>",
        "[END FINAL RESPONSE]",
    }
)
