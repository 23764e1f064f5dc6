"""The `skill` tool: loads a skill's instructions, or one of its other files."""

import asyncio
from typing import Annotated

from pydantic import Field

from rpd.features.skills.loader import SkillLoader
from rpd.loop.tools import Arguments, Outcome, Tool
from rpd.text import truncate_text
from rpd.tools.coercion import limit_text_length
from rpd.tools.pagination import render_page_text

MAX_FILE_LIST_TOKENS = 300


class SkillArguments(Arguments):
    name: Annotated[str, limit_text_length(1_000)]
    """A skill's name, or that name, a slash and a path inside the skill."""
    page: int = Field(1, ge=1)


def create_skill_tool(loader: SkillLoader) -> Tool[SkillArguments]:
    return Tool(
        "skill",
        "Load a skill.",
        SkillArguments,
        lambda arguments, _context: asyncio.to_thread(_load_skill, loader, arguments),
        lambda value: str(value["text"]),
    )


def _load_skill(loader: SkillLoader, arguments: SkillArguments) -> Outcome:
    name, _, path = arguments.name.partition("/")
    skill = loader.load_skill(name)
    text = skill.read_resource(path) if path else skill.instructions
    if not path and (files := skill.list_resource_files()):
        names = truncate_text(", ".join(f"{skill.name}/{file}" for file in files), MAX_FILE_LIST_TOKENS)
        text += f"\n\nIts other files, which skill loads by these names: {names}"
    page = render_page_text(text, {"page": arguments.page})
    return Outcome({"name": skill.name, "file": path or None, "text": page})
