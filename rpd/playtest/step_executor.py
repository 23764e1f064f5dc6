"""Run steps in a playtest environment, and check their expectations."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rpd.errors import RpdError
from rpd.loop.events import ErrorInfo
from rpd.playtest import checks
from rpd.playtest.actions import perform_step, resolve_speaker, send_player_messages
from rpd.playtest.environment import PlaytestEnvironment
from rpd.playtest.live import LiveModels, generate_player_message
from rpd.playtest.matching import EMPTY_PLACEHOLDER, Mismatch, check_value
from rpd.playtest.playtest_model import QueuedReply
from rpd.playtest.script import ScriptPlayerMessage, ScriptResponse, ScriptStep
from rpd.playtest.step_result import StepResult
from rpd.playtest.yaml_file import KeyPath
from rpd.sessions.multiplayer.viewer import OWNER
from rpd.text import truncate_text
from rpd.tools.asset_library import AssetLibrary, AssetMetadata

MAX_EXCERPT_TOKENS = 100


class StepExecutor:
    def __init__(self, environment: PlaytestEnvironment, live: LiveModels | None = None) -> None:
        self._environment, self._model, self._live = environment, environment.model, live
        self._first_request_index = 0
        self._allow_failure = False

    async def run_step(self, step: ScriptStep, key_path: KeyPath = ()) -> tuple[StepResult, list[Mismatch]]:
        """Run `step` and return its result and mismatches.

        While a turn is paused for the owner, each step's result covers that turn from its start.
        """
        environment = self._environment
        if not environment.is_waiting:
            environment.events, self._first_request_index, self._allow_failure = [], len(self._model.requests), False
        self._enqueue_replies(step, key_path)
        action_error = None
        try:
            await self._perform_action(step)
        except RpdError as error:
            action_error = ErrorInfo.from_error(error)
        requests = self._model.requests[self._first_request_index :]
        library = AssetLibrary(environment.session.log)
        assets = [library.describe_asset(asset) for asset in await library.search_assets(AssetMetadata())]
        state, seats = environment.session.log.state, [seat.name for seat in environment.seats]
        result = StepResult(
            list(environment.events),
            requests,
            state,
            environment.history_sent,
            assets,
            seats,
            environment.session.table.get_player_filter(),
            action_error,
        )
        if missing := list(self._check_missing_replies(result, key_path)):
            return result, [*missing, *self.drain_unused_replies()]
        mismatches = [
            replace(mismatch, key_path=(*key_path, "expect", *mismatch.key_path))
            for mismatch in (*self._check_step(step, result), *await self._check_sheets(step.expect.sheets))
        ]
        unused = [] if environment.is_waiting else self.drain_unused_replies()
        # If the action failed, unused replies are a consequence and would obscure the cause.
        return result, mismatches if action_error and mismatches else [*mismatches, *unused]

    def drain_unused_replies(self) -> list[Mismatch]:
        """Return a mismatch for each unused reply, and clear the queues so that no later step consumes one."""
        queued_replies = [*self._model.replies, *self._model.summaries]
        self._model.replies.clear()
        self._model.summaries.clear()
        message = "This reply was never asked for. A reply without a call ends the turn."
        return [
            Mismatch(queued.key_path, message, f"a request for: {_format_reply_excerpt(queued.reply)}", "no request")
            for queued in queued_replies
        ]

    def _enqueue_replies(self, step: ScriptStep, key_path: KeyPath) -> None:
        if not self._live:
            self._model.replies += (
                QueuedReply(item, (*key_path, "model", index)) for index, item in enumerate(step.model)
            )
            summaries = enumerate(filter(None, step.summary))
            self._model.summaries += (
                QueuedReply(ScriptResponse(text=item), (*key_path, "summary", index)) for index, item in summaries
            )
            self._allow_failure |= any(queued.reply.is_failure for queued in self._model.replies)

    async def _perform_action(self, step: ScriptStep) -> None:
        environment = self._environment
        if self._live and step.action not in ("approve", "roll", "react", "restart", "cancel", None):
            await self._resolve_unscripted_input()
        if not (self._live and step.goal):
            await perform_step(environment, step)
            return
        await perform_step(environment, ScriptStep(clock=step.clock, seats=step.seats))
        for _ in range(step.tries):
            await self._resolve_unscripted_input()
            text = await generate_player_message(
                environment, self._live.player, step.goal, resolve_speaker(environment, step.speaker)
            )
            await send_player_messages(environment, [ScriptPlayerMessage(text=text)], step)
            await environment.wait_until_idle_or_paused()

    async def _resolve_unscripted_input(self) -> None:
        """Resolve input requests of a live model that the script lacks."""
        while self._environment.is_waiting:
            await perform_step(self._environment, build_default_answer(self._environment))

    async def _check_sheets(self, expected_sheets: Mapping[str, Any]) -> list[Mismatch]:
        mismatches: list[Mismatch] = []
        for name, expected in expected_sheets.items():
            try:
                sheet = await self._environment.session.run_tool("get_sheet", character=name)
                mismatches += check_value(("sheets", name), expected, sheet)
            except RpdError as error:
                mismatches.append(Mismatch(("sheets", name), error.message))
        return mismatches

    def _check_missing_replies(self, result: StepResult, key_path: KeyPath) -> Iterator[Mismatch]:
        missing_kinds, self._model.missing_kinds = self._model.missing_kinds, []
        if "model" in missing_kinds:
            excerpt = truncate_text(result.requests[-1].messages[-1], MAX_EXCERPT_TOKENS)
            message = "A reply is missing. The model is asked again after each call."
            yield Mismatch((*key_path, "model"), message, EMPTY_PLACEHOLDER, f"a request that ends:\n{excerpt}")
        if "summary" in missing_kinds:
            yield Mismatch(key_path, "The model was asked for a summary. Give `summary` here or in the set-up.")

    def _check_step(self, step: ScriptStep, result: StepResult) -> Iterator[Mismatch]:
        expect = step.expect
        if self._live and any(reply.is_failure for reply in step.model):
            expect = expect.model_copy(update={"status": None, "error": None})
        if step.events is None:
            yield from checks.check_outcome(expect, result, allow_failure=self._allow_failure)
            yield from () if self._live else checks.check_nonfatal_errors(expect, result)
        elif result.refusal:
            yield Mismatch((), result.refusal.message)
        yield from checks.check_expectations(expect, result)


def build_default_answer(environment: PlaytestEnvironment) -> ScriptStep:
    """Return the step that answers the pending input request: it makes a roll, and declines any other request."""
    table = environment.session.table
    denial = ScriptStep(react=False) if table.prompts.list_prompts(OWNER) else ScriptStep(approve=False)
    return ScriptStep(roll=True) if table.find_pending_check() else denial


def _format_reply_excerpt(reply: ScriptResponse) -> str:
    return truncate_text(reply.text or reply.model_dump_json(by_alias=True, exclude_defaults=True), MAX_EXCERPT_TOKENS)
