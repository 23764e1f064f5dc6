"""The `kb_status` and `kb_check` tools. The file tools read and write the notes."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rpd.features.vault.contract import get_contract_status
from rpd.features.vault.directory import VAULT, VaultDirectory
from rpd.features.vault.index import VaultIndex
from rpd.features.vault.links import check_links
from rpd.features.vault.processes import run_process
from rpd.features.vault.rendering import render_index
from rpd.features.vault.watcher import Vault
from rpd.loop.log import SessionLog
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue

STATUS_TOOL_NAME, CHECK_TOOL_NAME = "kb_status", "kb_check"
MAX_STATUS_BYTES, MAX_OUTPUT_BYTES = 6_000, 3_000
MAX_ROWS, MAX_SKIP_REASONS, MAX_TARGET_CHARS = 50, 5, 120

CONTRACT_STATUS_MESSAGES = {
    "missing": "The contract file is missing, so only drafts can be written.",
    "unread": "This session has yet to read the contract.",
    "read": "This session has read the contract.",
}
LINK_PROBLEM_MESSAGES = {
    "no_note": "no such note or file",
    "no_heading": "no such heading",
    "no_block": "no such block",
    "alias": "only an alias of {note}; link to that, with the alias after |",
}


class EmptyArguments(Arguments):
    pass


def create_vault_tools(vault: Vault, now: Callable[[], datetime]) -> list[Tool[Any]]:
    async def get_status(_arguments: EmptyArguments, context: ToolContext) -> Outcome:
        directory = vault.require_directory()
        index = await vault.get_index(directory)
        contract_status = await asyncio.to_thread(get_contract_status, directory, context.log, now())
        return Outcome(
            _summarize_index(index)
            | {"contract_state": contract_status, "index": render_index(index, MAX_STATUS_BYTES)[0]}
        )

    async def check_vault(_arguments: EmptyArguments, _context: ToolContext) -> Outcome:
        directory = vault.require_directory()
        report = await asyncio.to_thread(check_links, directory)
        rows = [asdict(row) | {"target": row.target[:MAX_TARGET_CHARS]} for row in report.broken_links[:MAX_ROWS]]
        value = {
            "notes": report.note_count,
            "links": report.link_count,
            "broken": len(report.broken_links),
            "first": rows,
        }
        return Outcome(value | _summarize_skipped(report.skip_reasons) | {"command": await _run_check(directory)})

    def is_enabled(_log: SessionLog) -> bool:
        return vault.find_directory() is not None

    status_description, check_description = "The vault's areas, drafts and git status.", "Check the vault's wiki links."
    return [
        Tool(
            STATUS_TOOL_NAME, status_description, EmptyArguments, get_status, render_status, is_enabled, overlaps=True
        ),
        Tool(CHECK_TOOL_NAME, check_description, EmptyArguments, check_vault, render_check, is_enabled, overlaps=True),
    ]


def _summarize_index(index: VaultIndex) -> ToolValue:
    git = index.git
    return _summarize_skipped(index.skip_reasons) | {
        "notes": index.note_count,
        "other_files": index.other_file_count,
        "areas": {area.name: area.note_count for area in index.areas[:MAX_ROWS]},
        "drafts": len(index.drafts),
        "draft_folder": index.draft_directory,
        "contract": index.contract,
        "git": git and {"branch": git.branch, "changed": len(git.changed_paths), "trouble": git.error_message},
        "trouble": index.error and asdict(index.error),
    }


def _summarize_skipped(reasons: Sequence[str]) -> ToolValue:
    return {"left_out": len(reasons), "left_out_because": list(reasons[:MAX_SKIP_REASONS])}


async def _run_check(directory: VaultDirectory) -> ToolValue | None:
    if not directory.check_command:
        return None
    try:
        result = await run_process(
            directory.check_command, directory.path, directory.check_timeout_seconds, MAX_OUTPUT_BYTES, {}
        )
    except OSError as error:
        output = f"{directory.check_command[0]}: {error.strerror}. Correct `check` under [vault] in config.toml."
        return {"outcome": "not_started", "status": None, "output": output}
    outcome = "timed_out" if result.status is None else "failed" if result.status else "passed"
    output = result.output.decode(errors="replace").strip() + (" […]" if result.is_truncated else "")
    return {"outcome": outcome, "status": result.status, "output": output}


def render_status(value: ToolValue) -> str:
    if value["trouble"]:
        return str(value["index"])
    return "\n".join([value["index"], CONTRACT_STATUS_MESSAGES[value["contract_state"]], *_format_skipped_lines(value)])


def render_check(value: ToolValue) -> str:
    lines = ["Notes: {notes:,}. Links: {links:,}. Broken: {broken:,}.".format_map(value)]
    if command := value["command"]:
        lines.append(f"The owner's check: {command['outcome'].replace('_', ' ')}. {command['output']}".strip())
    for row in value["first"]:
        problem = LINK_PROBLEM_MESSAGES[row["problem"]].format_map(row)
        lines.append(f"{VAULT}/{row['path']}, line {row['line']}: [[{row['target']}]]: {problem}")
    if value["broken"] > len(value["first"]):
        lines.append(f"Only the first {len(value['first'])} are shown.")
    return "\n".join([*lines, *_format_skipped_lines(value)])


def _format_skipped_lines(value: ToolValue) -> list[str]:
    return [f"Left out ({value['left_out']:,}):", *value["left_out_because"]] if value["left_out"] else []
