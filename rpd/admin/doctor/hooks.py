"""Reports each registered hook and the result of its most recent run."""

import re
from collections.abc import Sequence
from itertools import chain, groupby

from sqlalchemy import Connection

from rpd.config.presets import Preset
from rpd.errors import RpdError
from rpd.loop.events import Event, StepStartedEvent, ToolAnswered
from rpd.loop.hooks import Hook, StepHook, SystemHook
from rpd.sessions.health_checks import DoctorFinding, report_failure, report_note, report_ok
from rpd.sessions.services import Services
from rpd.store import events, sessions
from rpd.store.sessions import SessionRow

MAX_SCANNED_SESSIONS, MAX_SCANNED_EVENTS = 20, 200
# The rest of the message is the exception's text, which may quote the story or a key.
_HOOK_FAILURE = re.compile(r"(\S+) failed: (\w+):")


async def check_hooks(services: Services, presets: Sequence[Preset]) -> list[DoctorFinding]:
    resolve_scope, database = services.registry.resolve_scope, services.database
    registered = dict.fromkeys(hook.name for preset in presets for hook in resolve_scope(preset).hooks)
    last_run: dict[str, DoctorFinding | None] = {}
    findings = []
    for row in await database.run_read(
        sessions.list_sessions, query="", archived=False, offset=0, limit=MAX_SCANNED_SESSIONS
    ):
        try:
            hooks = resolve_scope(Preset.model_validate_json(row.preset)).hooks
            last_run = await database.run_read(_read_last_runs, row, hooks) | last_run
        except RpdError as error:
            fix = "Install what it names again, or restore the session from an export."
            findings.append(report_failure("Sessions", f"{row.id} cannot be played. {error.message}", fix))
    findings += filter(None, last_run.values())
    if succeeded_names := [name for name, failure in last_run.items() if not failure]:
        findings.append(report_ok("Hooks", f"Registered, and last ran well: {', '.join(sorted(succeeded_names))}"))
    if idle_names := [name for name in registered if name not in last_run]:
        findings.append(report_note("Hooks", f"Registered, and not run lately: {', '.join(sorted(idle_names))}"))
    return findings


def _read_last_runs(connection: Connection, row: SessionRow, hooks: Sequence[Hook]) -> dict[str, DoctorFinding | None]:
    kinds = (StepStartedEvent.kind, ToolAnswered.kind)
    recent_events = map(
        Event.from_row, events.read_branch_events(connection, row.tree, row.head, kinds=kinds, last=MAX_SCANNED_EVENTS)
    )
    runs: dict[str, DoctorFinding | None] = {}
    for turn, turn_events in groupby(recent_events, lambda event: event.turn):
        payloads = [event.body for event in turn_events]
        has_tool_result = any(isinstance(payload, ToolAnswered) and payload.value is not None for payload in payloads)
        runs |= {hook.name: None for hook in hooks if has_tool_result or isinstance(hook, SystemHook | StepHook)}
        error_lists = (payload.faults for payload in payloads if isinstance(payload, StepStartedEvent | ToolAnswered))
        for hook_error in chain.from_iterable(error_lists):
            for name, error in _HOOK_FAILURE.findall(hook_error.message):
                if any(hook.name == name for hook in hooks):
                    runs[name] = _report_hook_failure(name, error, row.id, turn)
    return runs


def _report_hook_failure(name: str, error: str, session_id: str, turn: int) -> DoctorFinding:
    fix = f"See `rpd inspect {session_id} --turn {turn}` and the daemon's log. Repair its input or its plug-in."
    return report_failure("Hooks", f"{name} last failed with {error}, in turn {turn} of {session_id}.", fix)
