"""Run `git status` without executing any program named in the repository's configuration."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rpd.features.vault.processes import ProcessResult, run_process
from rpd.sizes import MEGABYTE

GIT_TIMEOUT_SECONDS = 10
MAX_OUTPUT_BYTES = 16 * MEGABYTE
_LIST_FILTERS_ARGUMENTS = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
_STATUS_ARGUMENTS = ("status", "--short", "--branch", "--no-renames", "--ignore-submodules=all", "-uall", "--", ".")
_CONFIG_OVERRIDES = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.status": "false",
    "status.relativePaths": "true",
}
_BRANCH = re.compile(r"## (?:No commits yet on )?(.+?)(?:\.\.\..*)?")
_CHANGE = re.compile(r'[ MTADU?]{2} "?(.+?)"?')


@dataclass(frozen=True)
class GitStatus:
    branch: str = ""
    changed_paths: tuple[str, ...] = ()
    error_message: str = ""


async def read_git_status(root: Path) -> GitStatus | None:
    """Return None if `root` is not in a repository or git cannot be started."""
    try:
        # To compare a file with the index, git would run the filter that .gitattributes gives it.
        filters = await _run_git(root, _LIST_FILTERS_ARGUMENTS, _CONFIG_OVERRIDES)
        names = os.fsdecode(filters.output).split("\0")[:-1]
        has_filter_list = filters.status in (0, 1) and not filters.is_truncated
        result = (
            await _run_git(root, _STATUS_ARGUMENTS, _CONFIG_OVERRIDES | dict.fromkeys(names, ""))
            if has_filter_list
            else filters
        )
    except OSError:
        return None
    text = result.output.decode(errors="replace")
    if result.status != 0 or result.is_truncated:
        error_message = text.partition("\n")[0][:200] if result.status else "git gave no full answer in time"
        return None if "not a git repository" in error_message else GitStatus(error_message=error_message)
    lines = text.split("\n")
    branch = next((match[1] for match in map(_BRANCH.fullmatch, lines) if match), "")
    return GitStatus(branch, tuple(match[1] for match in map(_CHANGE.fullmatch, lines) if match))


async def _run_git(root: Path, arguments: tuple[str, ...], settings: dict[str, str]) -> ProcessResult:
    # Unlike -c, --config-env accepts a name that contains "=". Older git versions reject the option and exit.
    options = (f"--config-env={name}=GIT_SETTING_{index}" for index, name in enumerate(settings))
    variables = {f"GIT_SETTING_{index}": value for index, value in enumerate(settings.values())}
    # With no protocol allowed, a partial clone cannot start a transport to fetch missing objects.
    variables |= {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": ""}
    command = ["git", "--no-optional-locks", *options, *arguments]
    return await run_process(command, root, GIT_TIMEOUT_SECONDS, MAX_OUTPUT_BYTES, variables)
