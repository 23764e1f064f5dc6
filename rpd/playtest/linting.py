"""Checks a card or world book as a game would load it."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from rpd.game.characters import CHARACTERS
from rpd.game.lore.lint import LintFinding, find_unknown_macros, lint_book
from rpd.game.macros import MACROS
from rpd.game.setting import SETTING
from rpd.inject import lore
from rpd.inject.context import get_world_book
from rpd.inject.system_section import SYSTEM_SECTION_HOOK
from rpd.loop.hooks import Step
from rpd.playtest.actions import iter_setup_actions, save_worldbook
from rpd.playtest.environment import create_environment
from rpd.playtest.loading import read_bytes
from rpd.playtest.playtest_model import PlaytestModel
from rpd.playtest.script import ScriptSetup
from rpd.playtest.step_result import CONSTANTS_BUDGET_REASON
from rpd.text import estimate_tokens
from rpd.transfer.importing import ImportOptions, import_into_session, read_upload

# Import warnings that mean that a feature will not work as its author intended.
LINT_WARNING_CODES = ("macros_not_run", "joined_keys", "linked_lorebook", "javascript", "regex_scripts")


async def lint_file(path: Path, context_window: int, macros: Mapping[str, str]) -> list[LintFinding]:
    imported = await read_upload(path.name, await asyncio.to_thread(read_bytes, path))
    async with create_environment(ScriptSetup(macros=dict(macros)), path.parent, PlaytestModel()) as environment:
        for _, prepare in iter_setup_actions(environment):
            await prepare()
        session = environment.session
        if path.suffix.lower() == ".md":  # An import would drop the settings that it cannot parse.
            await save_worldbook(environment, path.name)
        else:
            await import_into_session(session, imported, ImportOptions())
        step = Step(session.log, "", session.agent.get_available_tokens(context_window), environment.now)
        records = step.thread.records
        book, system_section = await get_world_book(step), await SYSTEM_SECTION_HOOK.build(step)
    budget = int(max(step.available_tokens - estimate_tokens(system_section.text), 0) * lore.BUDGET_FRACTION)
    card_texts = [*records[SETTING].values(), *(str(item) for item in records[CHARACTERS].values())]
    card_texts += [greeting.text for greeting in imported.card.greetings] if imported.card else []
    return [
        *await asyncio.to_thread(lint_book, book, records[MACROS], budget),
        *(
            LintFinding("warning", "over_budget", item.title, f"It is {item.reason}.")
            for item in system_section.cut
            if CONSTANTS_BUDGET_REASON in item.reason
        ),
        *find_unknown_macros(imported.name, "\n".join(card_texts), records[MACROS]),
        *(
            LintFinding("warning", warning.code, imported.name, warning.message)
            for warning in imported.notes
            if warning.code in LINT_WARNING_CODES
        ),
    ]
