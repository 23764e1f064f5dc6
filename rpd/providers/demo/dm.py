"""The demo DM. It is stateless: the ids of its earlier tool calls encode which beats have been played."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rpd.loop.history import PLACEHOLDER_RESPONSE
from rpd.loop.model import AssistantMessage, LlmMessage, LlmRequest, ToolMessage, UserMessage
from rpd.providers.demo.adventure import FIGHT_BEAT_ID, LANGUAGES, OPENING_BEAT_ID, Adventure, load_adventure
from rpd.providers.demo.choice_matching import match_choice
from rpd.providers.demo.fight import DECIDED_LINE, DemoFight
from rpd.providers.scripted import ScriptedCall, ScriptedReply, parse_call_label

REQUIRED_TOOLS = frozenset({"rp_session", "rp_character", "rp_lore", "rp_state", "rp_random", "ask_user"})
CALL_LABEL_PATTERN = re.compile(rf"demo-(?P<language>{'|'.join(LANGUAGES)})-(?P<beat>\w+)")
CONTEXT_BLOCK_PATTERN = re.compile(r"<context .*?</context>", re.DOTALL)
HAN, KANA = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff]")

# Substrings of the engine's prompt text, which is the only input that a model has.
NO_WORLD, NAMED_CAMPAIGN, TURN_CHANNEL = (
    "There is no world yet",
    "## Campaign\n",
    '<context channel="rp:turn">',
)
USER_RESULTS_PATTERN = re.compile(
    r"^\[(?:resolve_actions,|Done by the user)[^\n]*\n(.*?)(?=^\[|</context>)", re.DOTALL | re.MULTILINE
)
ERROR_PREFIX = "Error ("
SUCCESS_SUFFIX, NOT_RUN_PREFIXES = ": success", ("Error (cancelled)", "Error (interrupted)")


@dataclass(frozen=True)
class DemoProgress:
    adventure: Adventure
    played_beat_ids: Sequence[str]

    def play_beat(self, beat_id: str) -> ScriptedReply:
        beat = self.adventure.beats[beat_id]
        calls = [
            self._build_call(beat_id, tool, {"action": "set", **arguments}) for tool, arguments in beat.calls.items()
        ]
        calls += [self._build_call(beat_id, call["tool"], call["arguments"]) for call in beat.rules_calls]
        if beat.roll:
            calls.append(self._build_call(beat_id, "rp_random", beat.roll))
        if beat.choices:
            calls.append(self._build_question_call(beat_id))
        return ScriptedReply(beat.text, calls)

    def continue_story(self, results: Sequence[ToolMessage], player_text: str) -> ScriptedReply:
        beat_id = self.played_beat_ids[-1]
        beat = self.adventure.beats[beat_id]
        if unexecuted_tools := {result.tool for result in results if result.text.startswith(NOT_RUN_PREFIXES)}:
            return ScriptedReply(
                calls=[call for call in self.play_beat(beat_id).calls if call.tool in unexecuted_tools]
            )
        if beat.roll:
            return self.play_beat(
                beat.success if _strip_context_blocks(results[-1]).endswith(SUCCESS_SUFFIX) else beat.failure
            )
        if not beat.choices:
            return self.play_beat(beat.then) if beat.then else ScriptedReply(self.adventure.closing)
        if choice := match_choice(player_text, self._list_available_choices(beat_id)):
            return self.play_beat(choice)
        return ScriptedReply(self.adventure.off_script, [self._build_question_call(beat_id)])

    def continue_fight(self, messages: Sequence[LlmMessage], player_text: str) -> ScriptedReply:
        script, beat = self.adventure.fight, self.adventure.beats[FIGHT_BEAT_ID]
        fight = DemoFight(script, _extract_results(messages))
        new_messages = list(takewhile(lambda message: not isinstance(message, AssistantMessage), reversed(messages)))
        results = _extract_results(new_messages[::-1])
        has_ended = not fight.list_living_foes() or DECIDED_LINE in fight.history
        if has_ended:
            ending = self.play_beat(beat.failure if fight.list_living_foes() else beat.success)
            return replace(ending, text=f"{fight.narrate_results(results)}\n\n{ending.text}")
        if results and not results.startswith(ERROR_PREFIX):
            is_start = any(
                isinstance(message, ToolMessage) and message.tool == "create_sheet" for message in new_messages
            )
            return ScriptedReply(fight.narrate_results(results) + (f"\n\n{script.instructions}" if is_start else ""))
        if not results and (actions := fight.parse_actions(player_text)):
            return ScriptedReply(calls=[self._build_call(FIGHT_BEAT_ID, "resolve_actions", {"actions": actions})])
        return ScriptedReply(script.off_script)

    def _list_available_choices(self, beat_id: str) -> list[str]:
        beats = self.adventure.beats
        return [choice for choice in beats[beat_id].choices if beats[choice].needs in ("", *self.played_beat_ids)]

    def _build_question_call(self, beat_id: str) -> ScriptedCall:
        beats = self.adventure.beats
        labels = [beats[choice].label for choice in self._list_available_choices(beat_id)]
        return self._build_call(beat_id, "ask_user", {"question": beats[beat_id].question, "choices": labels})

    def _build_call(self, beat_id: str, tool: str, arguments: dict[str, object]) -> ScriptedCall:
        return ScriptedCall(tool, arguments, f"demo-{self.adventure.language}-{beat_id}")


def generate_demo_reply(request: LlmRequest) -> ScriptedReply:
    messages = request.messages
    player_text = _strip_context_blocks(messages[-1]) if isinstance(messages[-1], UserMessage) else ""
    adventure = load_adventure("zh" if HAN.search(player_text) and not KANA.search(player_text) else "en")
    if not REQUIRED_TOOLS.issubset(tool.name for tool in request.tools):
        return ScriptedReply(adventure.no_model)
    call_indexes = [
        index for index, message in enumerate(messages) if isinstance(message, AssistantMessage) and message.calls
    ]
    if not call_indexes:
        return (
            DemoProgress(adventure, ()).play_beat(OPENING_BEAT_ID)
            if _is_empty_session(request)
            else ScriptedReply(adventure.no_model)
        )
    progress, later_messages = _restore_progress(messages), messages[call_indexes[-1] + 1 :]
    if progress and progress.played_beat_ids[-1] == FIGHT_BEAT_ID:
        return progress.continue_fight(messages, player_text)
    if progress is None or not _has_only_demo_replies(later_messages):
        return ScriptedReply(adventure.no_model)
    return progress.continue_story(
        [message for message in later_messages if isinstance(message, ToolMessage)], player_text
    )


def _restore_progress(messages: Sequence[LlmMessage]) -> DemoProgress | None:
    """Rebuild the progress from the call ids in `messages`. Return None if another model made any call."""
    labels = [
        CALL_LABEL_PATTERN.fullmatch(parse_call_label(message.call_id))
        for message in messages
        if isinstance(message, ToolMessage)
    ]
    demo_labels = [label for label in labels if label and label["beat"] in load_adventure(label["language"]).beats]
    if len(demo_labels) < len(labels):
        return None
    return DemoProgress(load_adventure(demo_labels[0]["language"]), [label["beat"] for label in demo_labels])


def _extract_results(messages: Sequence[LlmMessage]) -> str:
    """Return the result lines of the DM's calls, and of the actions that the player sent with a message."""
    texts: list[str] = []
    for message in messages:
        if isinstance(message, ToolMessage) and message.tool in ("update_encounter", "resolve_actions"):
            texts.append(_strip_context_blocks(message))
        elif isinstance(message, UserMessage):
            texts += USER_RESULTS_PATTERN.findall(message.text)
    return "\n".join(texts)


def _is_empty_session(request: LlmRequest) -> bool:
    """Return whether the session has no state, setting or non-demo reply that the demo could overwrite."""
    has_state = any(TURN_CHANNEL in message.text for message in request.messages)
    has_setting = NO_WORLD not in request.system or NAMED_CAMPAIGN in request.system
    return not (has_state or has_setting) and _has_only_demo_replies(request.messages)


def _has_only_demo_replies(messages: Sequence[LlmMessage]) -> bool:
    reply_texts = (
        message.text
        for message in messages
        if isinstance(message, AssistantMessage) and message != PLACEHOLDER_RESPONSE
    )
    return all(any(load_adventure(language).contains_passage(text) for language in LANGUAGES) for text in reply_texts)


def _strip_context_blocks(message: LlmMessage) -> str:
    return CONTEXT_BLOCK_PATTERN.sub("", message.text).strip()
