"""The hook types through which a preset's injectors and guards take part in a turn."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol

from rpd.errors import RpdError
from rpd.loop.events import Block, Catch, InjectionTrace, RequestPrefix, Section, ToolAnswered
from rpd.loop.log import SessionLog
from rpd.loop.session_state import SessionState


@dataclass(frozen=True)
class Step:
    log: SessionLog
    input: str
    """The concatenated user messages that started this turn."""
    available_tokens: int
    """Tokens available for injected context and history. Budgets are fractions of this value."""
    now: datetime
    request_prefix: RequestPrefix | None = None
    """For step hooks: the system prompt and tools of the request that is being prepared."""

    @property
    def thread(self) -> SessionState:
        return self.log.state


@dataclass(frozen=True)
class SystemHook:
    """Builds one section of the system prompt.

    To preserve the prompt cache, the section is rebuilt only after a compaction, or after a user edits a collection in
    `watches`.
    """

    name: str
    build: Callable[[Step], Awaitable[Section]]
    watches: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Offer:
    """The blocks that currently apply. The loop sends those that are not already in the history."""

    blocks: Sequence[Block] = ()
    omitted: Sequence[InjectionTrace] = ()


class StepRejected(RpdError):
    """Raised by a step hook to end the turn before the request is sent."""


@dataclass(frozen=True)
class StepHook:
    """Runs before the first request of a turn or after a compaction; with `every_step`, before every request."""

    name: str
    offer: Callable[[Step], Awaitable[Offer]]
    every_step: bool = False


@dataclass(frozen=True)
class ToolUse:
    step: Step
    call_id: str
    tool: str
    arguments: Mapping[str, Any]
    is_owner_only: bool = False
    """The result of `Tool.is_owner_only` for this call."""
    is_builtin: bool = False


@dataclass(frozen=True)
class Verdict:
    decision: Literal["allow", "deny", "ask"]
    reason: str = ""


ALLOW = Verdict("allow")


@dataclass(frozen=True)
class Guard:
    """Returns a `Verdict` on a model's tool call before it runs."""

    name: str
    judge: Callable[[ToolUse], Awaitable[Verdict]]
    fails_open: bool = False
    waits_for_user: bool = False
    """If True, it runs last, and only if no other guard denies the call."""


@dataclass(frozen=True)
class ResultHook:
    """May rewrite a call's result before it is stored."""

    name: str
    review: Callable[[ToolUse, ToolAnswered], Awaitable[ToolAnswered]]


class SentenceChecker(Protocol):
    """Checks the sentences of one response, in order."""

    @property
    def is_undecided(self) -> bool:
        """While True, the checked sentences are held, because the verdict depends on later ones."""

    def check_sentence(self, sentence: str) -> Catch | None: ...

    def finish_response(self) -> Catch | None:
        """Return the verdict on the held sentences."""

    def can_show_fragment(self, fragment: str) -> bool:
        """Return whether the start of a sentence may be shown while a slow model completes it."""


@dataclass(frozen=True)
class ResponseHook:
    """Checks a response's text before users see it. Only an agent's first such hook applies."""

    name: str
    prepare: Callable[[Step], Awaitable[Callable[[], SentenceChecker] | None]]
    """Runs before each request. Returns a factory of checkers, or None to check nothing."""
    is_enforced: Callable[[], bool] = lambda: True
    """If False, catches are logged and the response is shown unchanged."""


Hook = SystemHook | StepHook | Guard | ResultHook | ResponseHook
