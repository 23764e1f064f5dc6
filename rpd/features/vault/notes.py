"""Parse the wiki links and anchors of a note in Obsidian's Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

lazy import yaml
lazy from markdown_it import MarkdownIt

from rpd.text import BOM, fold_text

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_LINK = re.compile(r"(?<!\\)\[\[([^\[\]\n]+)\]\]")
_BLOCK_ID = re.compile(r"\^[A-Za-z0-9-]+(?=[ \t]*$)", re.MULTILINE)
_BACKTICKS = re.compile(r"(`+)")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~\s]+")


@dataclass(frozen=True)
class WikiLink:
    line: int
    target: str
    """The target as written, without the display text after "|"."""


@dataclass(frozen=True)
class VaultNote:
    links: list[WikiLink]
    anchors: set[str]
    properties: str

    @classmethod
    def from_markdown(cls, text: str) -> VaultNote:
        text = text.removeprefix(BOM).replace("\r\n", "\n")
        match = _FRONT_MATTER.match(text)
        properties, front_matter = (match[1] or "", match[0]) if match else ("", "")
        links = list(_iter_links(properties, 2))
        anchors: set[str] = set()
        tokens = _get_block_parser().parse("\n" * front_matter.count("\n") + text[len(front_matter) :])
        for previous, token in pairwise(tokens):
            if token.type == "inline" and token.map:
                links += _iter_links(_strip_code_spans(token.content), token.map[0] + 1)
                anchors.update(map(normalize_anchor, _BLOCK_ID.findall(token.content)))
                if previous.type == "heading_open":
                    anchors.add(normalize_anchor(token.content))
        return cls(links, anchors, properties)

    def parse_aliases(self) -> list[str]:
        if "alias" not in self.properties:
            return []

        try:
            values = yaml.load(self.properties, yaml.BaseLoader)
        except yaml.YAMLError, RecursionError:
            return []
        raw_aliases = (values.get("aliases") or values.get("alias") or []) if isinstance(values, dict) else []
        names = raw_aliases.split(",") if isinstance(raw_aliases, str) else raw_aliases
        return [name.strip() for name in names if isinstance(name, str)]


def normalize_anchor(text: str) -> str:
    """Normalize a heading or block id for comparison. Links cannot contain all of a heading's punctuation."""
    return fold_text(text.strip() if text.startswith("^") else _PUNCTUATION.sub(" ", text).strip())


@cache
def _get_block_parser() -> MarkdownIt:

    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])


def _iter_links(text: str, first_line: int) -> Iterator[WikiLink]:
    for line_number, line in enumerate(text.split("\n"), first_line):
        for link_text in _LINK.findall(line):
            # In a table, the separator is escaped as "\|".
            yield WikiLink(line_number, link_text.partition("|")[0].removesuffix("\\").strip())


def _strip_code_spans(text: str) -> str:
    """Remove the content between equal runs of backticks in `text`, preserving newlines."""
    parts = _BACKTICKS.split(text)
    last_indexes = {parts[index]: index for index in range(1, len(parts), 2)}
    opener = ""
    for index, part in enumerate(parts):
        if index % 2 == 0:
            parts[index] = "\n" * part.count("\n") if opener else part
        elif part == opener:
            opener = ""
        elif not opener and last_indexes[part] > index:
            opener = part
    return "".join(parts)
