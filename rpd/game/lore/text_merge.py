"""Three-way merge of an entry's text, line by line."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_LINE = re.compile(r"((?:[^\S\n]*\n)*+)(.+)")


class _Line(NamedTuple):
    separator: str
    """The preceding line breaks and blank lines. They are not compared, so that only content aligns two texts."""
    content: str


class _Alignment(NamedTuple):
    lines: dict[int, _Line]
    """The version of each base line, by index. A deleted line is absent."""
    insertions: dict[int, Sequence[_Line]]
    """The lines inserted before each base index."""


def merge_text(base: str, ours: str, theirs: str) -> str:
    """Return `base` with the changes of both `ours` and `theirs`. Where both changed a line, `theirs` wins."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    base_lines = _split_lines(base)
    our_side, their_side = (_align_lines(base_lines, _split_lines(text)) for text in (ours, theirs))
    merged: list[_Line] = []
    for index in range(len(base_lines) + 1):
        inserted = their_side.insertions.get(index, ())
        inserted_contents = {line.content for line in inserted}
        merged += [line for line in our_side.insertions.get(index, ()) if line.content not in inserted_contents]
        merged += inserted
        our_line, line = our_side.lines.get(index), their_side.lines.get(index)
        if line and line.content == base_lines[index].content:
            line = our_line and line._replace(content=our_line.content)
        if line:
            merged.append(line)
    return "".join(line.separator + line.content if index else line.content for index, line in enumerate(merged))


def _split_lines(text: str) -> list[_Line]:
    return [_Line(separator or "\n\n", content) for separator, content in _LINE.findall(text.rstrip())]


def _align_lines(base: Sequence[_Line], changed: Sequence[_Line]) -> _Alignment:
    """Within a replaced range, lines are paired in order, and the surplus is an insertion or a deletion."""
    alignment = _Alignment({}, {})
    matcher = SequenceMatcher(None, [line.content for line in base], [line.content for line in changed])
    for _tag, base_start, base_end, start, end in matcher.get_opcodes():
        alignment.lines.update(zip(range(base_start, base_end), changed[start:end], strict=False))
        if surplus := changed[start + base_end - base_start : end]:
            alignment.insertions[base_end] = surplus
    return alignment
