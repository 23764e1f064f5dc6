"""The script format. The published JSON Schema is generated from these classes."""

# Pydantic copies each default.
# ruff: noqa: RUF012

from collections.abc import Sequence
from datetime import UTC, datetime, timezone
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rpd.config.presets import DEFAULT_PRESET
from rpd.config.settings import MIN_CONTEXT_TOKENS
from rpd.game.names import normalize_name
from rpd.loop.model import ContextTooLong, ModelError
from rpd.playtest.expectations import StepExpectation
from rpd.playtest.fields import ScriptModel, StringList, allow_shorthand, allow_single_item
from rpd.providers.errors import PROVIDER_ERRORS, ProviderError
from rpd.providers.scripted import ScriptedCall, ScriptedReply

CONTEXT_TOO_LONG = "context_too_long"
MODEL_ERROR_CODES = (*PROVIDER_ERRORS, CONTEXT_TOO_LONG)
ACTION_FIELDS = (
    *("say", "regenerate", "rewind", "fork", "compact", "restart", "approve", "cancel"),
    *("roll", "react", "do", "import_", "worldbook", "events"),
)


def _parse_datetime(raw_value: Any) -> datetime:
    """Parse an ISO 8601 time, in UTC unless it has an offset. A time zone name may follow in brackets."""
    iso_text, _, zone_name = str(raw_value).removesuffix("]").partition("[")
    parsed = datetime.fromisoformat(iso_text.strip())
    parsed = parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    offset = parsed.utcoffset()
    return parsed.replace(tzinfo=timezone(offset, zone_name)) if zone_name and offset is not None else parsed


ScriptDateTime = Annotated[datetime, BeforeValidator(_parse_datetime, json_schema_input_type=str)]
Seed = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,48}$")]
HexSecret = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ContextWindow = Annotated[int, Field(ge=MIN_CONTEXT_TOKENS)]
TurnNumber = Annotated[int, Field(ge=0, lt=2**31)]


class ScriptToolCall(ScriptModel):
    call: str | None = None
    """A tool's name."""
    arguments: dict[str, Any] | str = Field(default={}, alias="with")
    """A string is sent verbatim, so it may be invalid JSON."""
    id: str | None = None
    image: str | None = None
    """The file that the image model returns for this call. A solid-colour square by default."""
    image_error: Literal[tuple(PROVIDER_ERRORS)] | None = None  # type: ignore[valid-type]


class ScriptResponse(ScriptToolCall):
    """The model's response to one request."""

    text: str = ""
    reasoning: str = ""
    calls: list[ScriptToolCall] = []
    """Several calls in one message."""
    truncated: bool = False
    """Stops as if at the output limit."""
    error: Literal[MODEL_ERROR_CODES] | None = None  # type: ignore[valid-type]
    """The provider fails with this code, including on every retry."""
    cut: bool = False
    """The stream disconnects after the text."""
    cancel: bool = False
    """A user cancels the turn after the text."""
    meanwhile: str | None = None
    """A file of recorded events that are appended while the model responds."""
    tokens: int | None = Field(default=None, ge=0)
    """The request's input token count, as reported by the provider."""
    dice_secret: HexSecret | None = None
    """The secret from which subsequent rolls are derived."""

    @model_validator(mode="after")
    def _require_content(self) -> ScriptResponse:
        if any(not call.call for call in self.calls) or (self.arguments and not self.call):
            raise ValueError("Name the tool with `call`.")
        if not (self.text or self.call or self.calls or self.is_failure):
            raise ValueError("A reply needs text, a call, an error, cut or cancel.")
        return self

    @property
    def is_failure(self) -> bool:
        return bool(self.error or self.cut or self.cancel)

    def to_scripted_reply(self) -> ScriptedReply:
        calls = [ScriptedCall(item.call, item.arguments, id=item.id) for item in (self, *self.calls) if item.call]
        return ScriptedReply(self.text, calls, self.reasoning, self.truncated, self._build_error())

    def _build_error(self) -> ModelError | None:
        if self.error == CONTEXT_TOO_LONG:
            return ContextTooLong("This model's maximum context length was exceeded.")
        return ProviderError(self.error or "reply_cut", "the scripted model") if self.error or self.cut else None


class ScriptPlayerMessage(ScriptModel):
    text: str
    speaker: str | None = Field(default=None, alias="as")


class ScriptSeat(ScriptModel):
    name: str = Field(min_length=1)
    character: str = ""
    away: bool = False


def _validate_unique_names(players: Sequence[ScriptSeat | str]) -> Sequence[ScriptSeat | str]:
    names = {normalize_name(player if isinstance(player, str) else player.name) for player in players}
    if len(names) < len(players):
        raise ValueError("Player names must be unique.")
    return players


SeatShorthand = Annotated[ScriptSeat, allow_shorthand(ScriptSeat, "name", str)]
SeatList = Annotated[list[SeatShorthand], allow_single_item(SeatShorthand), AfterValidator(_validate_unique_names)]
ResponseShorthand = Annotated[ScriptResponse, allow_shorthand(ScriptResponse, "text", str)]
PlayerMessageShorthand = Annotated[ScriptPlayerMessage, allow_shorthand(ScriptPlayerMessage, "text", str)]


class ScriptStep(ScriptModel):
    """One action, the model's replies to it, and what to expect."""

    name: str = ""
    say: (
        Annotated[list[PlayerMessageShorthand], allow_single_item(PlayerMessageShorthand), Field(min_length=1)] | None
    ) = None
    """What a player says. A list arrives together, as one turn."""
    actions: list[dict[str, Any]] = []
    """The actions that are sent with the first message of `say`, or without any text."""
    speaker: str | None = Field(default=None, alias="as")
    """One of the players. The first by default."""
    whisper: bool = False
    """Only the DM receives the message, and only this player sees the response."""
    goal: str | None = None
    """In a live run, a model plays the player towards this goal instead of using `say`."""
    tries: int = Field(default=1, ge=1, le=100)
    """How many turns the player's model gets for its goal."""
    regenerate: Literal[True] | None = None
    rewind: TurnNumber | None = None
    """The last turn kept."""
    fork: TurnNumber | None = None
    """Continues in a new session, from the end of this turn."""
    compact: Literal[True] | None = None
    """Summarises all but the latest turn."""
    restart: Literal[True] | None = None
    approve: bool | None = None
    """Answers the call that waits for the owner."""
    cancel: Literal[True] | None = None
    """Stops the turn that waits for the owner."""
    roll: Literal[True] | None = None
    """The player makes the roll that the DM asked for."""
    react: bool | None = None
    """The player accepts or declines the reaction that waits for them."""
    do: str | None = None
    """A tool that a person calls."""
    arguments: dict[str, Any] = Field(default={}, alias="with")
    import_: str | None = Field(default=None, alias="import")
    """A card, lorebook, chat or table."""
    worldbook: str | None = None
    """A Markdown file that a person saves as the whole world book."""
    events: str | None = None
    """A file of recorded events."""
    seed: Seed | None = None
    """The seed of the fork."""
    clock: ScriptDateTime | None = None
    window: ContextWindow | None = None
    seats: SeatList | None = None
    """The table's seats from this step on."""
    model: Annotated[list[ResponseShorthand], allow_single_item(ResponseShorthand)] = []
    """One reply for each request."""
    summary: StringList = []
    """One text for each summary request in this step."""
    expect: StepExpectation = StepExpectation()

    @model_validator(mode="before")
    @classmethod
    def _add_empty_message(cls, raw_step: Any) -> Any:
        return {"say": ""} | raw_step if isinstance(raw_step, dict) and raw_step.get("actions") else raw_step

    @model_validator(mode="after")
    def _require_single_action(self) -> ScriptStep:
        if len(self._actions) > 1:
            names = " and ".join(name.rstrip("_") for name in self._actions)
            raise ValueError(f"A step does one thing, and this has {names}. Start each with a dash.")
        dependencies = {
            "speaker": "say",
            "whisper": "say",
            "goal": "say",
            "tries": "goal",
            "arguments": "do",
            "seed": "fork",
        }
        for name, required_field in dependencies.items():
            if name in self.model_fields_set and getattr(self, required_field) is None:
                raise ValueError(f"`{ScriptStep.model_fields[name].alias or name}` goes with `{required_field}`.")
        if not (self._actions or self.model or self.model_fields_set & {"expect", "clock", "window", "seats"}):
            raise ValueError("This step does nothing. Give it `say` or another action.")
        return self

    @property
    def action(self) -> str | None:
        return next(iter(self._actions), None)

    @property
    def title(self) -> str:
        """The step's name, or its action if the transcript does not show that."""
        if self.name or self.say or not self.action:
            return self.name
        value = getattr(self, self.action)
        return self.action.rstrip("_") + ("" if value is True else f": {value}")

    @property
    def _actions(self) -> list[str]:
        return [name for name in ACTION_FIELDS if getattr(self, name) is not None]


class ScriptSetup(ScriptModel):
    """Paths are relative to the script."""

    preset: str = DEFAULT_PRESET
    """A built-in preset's name, or the path of a preset directory."""
    ruleset: str | None = None
    """`5e`, `percentile` or `2d6`. Without it, the campaign is free-form."""
    sheets: list[dict[str, Any]] = []
    """The create_sheet arguments of each player character."""
    cards: StringList = []
    lore: StringList = []
    """World books, lorebooks or tables: each a file, or Markdown that starts with #."""
    world: str | None = None
    notes: str | None = None
    macros: dict[str, str] = {}
    skills: StringList = []
    """Each is a skill directory, or a directory of skills."""
    vault: str | None = None
    """A directory of notes. The DM works on a copy."""
    players: Annotated[StringList, AfterValidator(_validate_unique_names)] = []
    """Their characters' names. Two or more each get a seat at the table."""
    characters: list[dict[str, Any]] = []
    """The rp_character arguments of each character."""
    state: dict[str, Any] = {}
    """The rp_state arguments."""
    seed: Seed = "playtest"
    """Seeds dice rolls, and lore entries that have a `prob`."""
    clock: ScriptDateTime = datetime(2030, 1, 1, 12, tzinfo=UTC)
    window: ContextWindow = 128_000
    """The model's context window, in tokens."""
    summary: str | None = None
    """The summary text for steps that specify no `summary`."""
    background_summaries: bool = True
    narration_check: Literal["report", "retry"] = "report"
    """With `retry`, a catch has its effect as in play, so the script must give the model's next reply."""
    pictures: bool = False
    """Enables the image generation tools."""
    stand_ins: str | None = None
    """A recorded file of tool stubs: tools that depend on external state, with their results."""
    requests: str | None = None
    """A snapshot file of the expected requests. `--update` writes it."""


class PlaytestScript(ScriptModel):
    """An rpd playtest."""

    name: str = ""
    setup: ScriptSetup = ScriptSetup()
    turns: list[ScriptStep] = Field(min_length=1)
