"""`skills`: build the system prompt section that lists skills by name and description."""

import asyncio

from rpd.features.skills.loader import Skill, SkillLoader
from rpd.inject.context import limit_traces
from rpd.loop.events import InjectionTrace, Section
from rpd.loop.history import escape_context_tags
from rpd.loop.hooks import Step, SystemHook
from rpd.text import estimate_tokens

SECTION_NAME = "skills"
HEADING = "## Skills\nWhen one applies and its text is not in view, load it with the skill tool."
BUDGET_FRACTION = 0.05
MIN_BUDGET_TOKENS = 250


def create_skills_hook(loader: SkillLoader) -> SystemHook:
    async def build_section(step: Step) -> Section:
        valid_skills, invalid_skills = await asyncio.to_thread(loader.load_skills)
        budget = max(int(step.available_tokens * BUDGET_FRACTION), MIN_BUDGET_TOKENS)
        lines, described_names = _format_skill_list(valid_skills, budget)
        omission_reason = f"its description is past the skills' budget of {budget} tokens; it still loads by name"
        omitted = [InjectionTrace(invalid_skill.name, invalid_skill.message) for invalid_skill in invalid_skills]
        omitted += [
            InjectionTrace(skill.name, omission_reason) for skill in valid_skills if skill.name not in described_names
        ]
        return Section(
            SECTION_NAME,
            escape_context_tags("\n".join([HEADING, *lines])) if lines else "",
            tuple(InjectionTrace(name, "an installed skill") for name in described_names),
            tuple(limit_traces(omitted, len(omitted), "malformed, or past the skills' budget")),
        )

    return SystemHook(SECTION_NAME, build_section)


def _format_skill_list(skills: list[Skill], budget: int) -> tuple[list[str], list[str]]:
    """Fit names, then descriptions, into `budget` tokens. Return the lines and the described skills' names."""
    lines, described_names = [], []
    for skill in skills:
        if (cost := estimate_tokens(f"- {skill.name}: ")) > budget:
            break
        budget -= cost
        lines.append(f"- {skill.name}")
    for index, skill in enumerate(skills[: len(lines)]):
        if (cost := estimate_tokens(skill.description)) <= budget:
            budget -= cost
            lines[index] += f": {skill.description}"
            described_names.append(skill.name)
    unlisted_count = len(skills) - len(lines)
    return [*lines, f"- and {unlisted_count} more"] if unlisted_count else lines, described_names
