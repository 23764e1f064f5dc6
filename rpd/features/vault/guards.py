"""Guards for vault writes: the model must read the contract first, and overwriting a note needs approval."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from rpd.errors import RpdError
from rpd.features.vault.contract import get_contract_status, mark_page_read
from rpd.features.vault.directory import VAULT, VaultDirectory, to_vault_path
from rpd.features.vault.watcher import Vault
from rpd.guards.safety import TokenizedCall
from rpd.loop.events import ToolAnswered
from rpd.loop.hooks import ALLOW, Guard, ResultHook, ToolUse, Verdict
from rpd.text import fold_text

WRITE_TOOLS = ("write", "edit")
COMMAND_WORDS = frozenset({"command", "cmd", "shell", "bash", "powershell", "arg", "argv", "script", "code"})
DIRECTORY_WORDS = frozenset({"cwd", "dir", "directory", "workdir"})
OVERWRITE_REASON = "This changes one of your notes in the vault. A rewind will not undo it, but rpd keeps a copy."
_QUOTING = re.compile(r"""["']|\\(?=\W)""")


def build_contract_guard(vault: Vault) -> Guard:
    """The contract is a convention and not a security boundary, so this guard fails open."""

    async def check_call(use: ToolUse) -> Verdict:
        directory = vault.find_directory()
        return await asyncio.to_thread(_check_contract, directory, use) if directory else ALLOW

    return Guard("vault-contract", check_call, fails_open=True)


def build_overwrite_guard(vault: Vault) -> Guard:
    """Supplements the `safety` guard, whose static rules cannot depend on the drafts directory or existing files."""

    async def check_call(use: ToolUse) -> Verdict:
        directory = vault.find_directory()
        if directory and use.tool in WRITE_TOOLS and await asyncio.to_thread(_is_overwrite, directory, use):
            return Verdict("ask", OVERWRITE_REASON)
        return ALLOW

    return Guard("vault-overwrite", check_call)


def build_contract_read_hook(vault: Vault) -> ResultHook:
    """Record which contract pages the model read. Result hooks do not run for a user's calls."""

    async def record_contract_read(use: ToolUse, result: ToolAnswered) -> ToolAnswered:
        directory = vault.find_directory()
        if (
            directory
            and result.value
            and use.tool == "read"
            and await asyncio.to_thread(_is_contract_path, directory, use)
        ):
            return replace(result, changes=(mark_page_read(use.step.log, result.value, use.step.now),))
        return result

    return ResultHook("vault-contract-read", record_contract_read)


def _check_contract(directory: VaultDirectory, use: ToolUse) -> Verdict:
    if not (_find_non_draft_target(directory, use) or _is_command_on_vault(directory, use)):
        return ALLOW
    contract, drafts = f"{VAULT}/{directory.contract}", f"{VAULT}/{directory.drafts}/"
    match get_contract_status(directory, use.step.log, use.step.now):
        case "missing":
            return Verdict("deny", f"Until the owner writes {contract}, only {drafts} may be written.")
        case "unread":
            return Verdict("deny", f"First read every page of {contract}, or else write in {drafts}.")
        case "read":
            return ALLOW


def _find_non_draft_target(directory: VaultDirectory, use: ToolUse) -> str | None:
    """Return the path of the note that `use` would write, unless it is in the drafts directory."""
    if use.tool in WRITE_TOOLS and (path := to_vault_path(use.arguments["path"])):
        with suppress(RpdError):  # The tool itself rejects an invalid path, with a specific error.
            note = directory.validate_writable(path)
            return None if directory.is_draft(note) else note
    return None


def _is_overwrite(directory: VaultDirectory, use: ToolUse) -> bool:
    note = _find_non_draft_target(directory, use)
    return bool(note and directory.read_file(note))


def _is_contract_path(directory: VaultDirectory, use: ToolUse) -> bool:
    if path := to_vault_path(use.arguments["path"]):
        with suppress(RpdError):
            return directory.resolve_path(path) == directory.resolve_path(directory.contract)
    return False


def _is_command_on_vault(directory: VaultDirectory, use: ToolUse) -> bool:
    """Search command arguments for the vault directory's basename, in which every form of its path ends."""
    values = [] if use.is_builtin else TokenizedCall.from_arguments(use.tool, use.arguments).values
    if not any(name & COMMAND_WORDS for name, _ in values):
        return False
    text = "\n".join(text for name, text in values if name & (COMMAND_WORDS | DIRECTORY_WORDS))
    names = "|".join(re.escape(_strip_quoting(path.name)) for path in (directory.path, directory.path.resolve()))
    return bool(re.search(rf"(?<![\w.-])(?:(?:{names})(?![\w-])|{VAULT}/)", _strip_quoting(text)))


def _strip_quoting(text: str) -> str:
    return fold_text(_QUOTING.sub("", text))
