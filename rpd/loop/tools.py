"""The tool interface. Models and users call the same implementation."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import to_json

from rpd.errors import Invalid, NotFound, RpdError
from rpd.loop.log import SessionLog
from rpd.loop.model import ImageReference, ToolSpec
from rpd.loop.records import Change, Records
from rpd.loop.schema import compact_schema, select_properties
from rpd.store.seats import Seat

Actor = Literal["model", "person"]
ToolValue = dict[str, Any]


class Arguments(BaseModel):
    """Field descriptions reach the model. A field typed `SkipJsonSchema[...]` is accepted but not shown."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )
    actions_by_field: ClassVar[Mapping[str, str]] = frozendict()
    """The fields that only one value of `action` uses, with that value."""

    @classmethod
    def repair_arguments(cls, raw_arguments: dict[str, Any]) -> dict[str, Any]:
        """Return a model's `raw_arguments` with unambiguous mistakes corrected. A user's call is not repaired."""
        zero_names = {name for name, value in raw_arguments.items() if not value and value is not None}
        actions = {action for name, action in cls.actions_by_field.items() if raw_arguments.get(name)}
        if len(actions) == 1 and not raw_arguments.get("action"):
            raw_arguments = {"action": None} | raw_arguments | {"action": actions.pop()}
            zero_names.discard("action")
        unused_names = cls.find_unused_fields(raw_arguments, zero_names)
        return {name: value for name, value in raw_arguments.items() if name not in unused_names}

    @classmethod
    def find_unused_fields(cls, raw_arguments: dict[str, Any], zero_names: set[str]) -> set[str]:
        """Return the optional `zero_names` if the call is zero-filled: it has several, and one of them is invalid.

        Otherwise a zero value may be intended, as "" is to clear a field.
        """
        optional_names = zero_names - {name for name, info in cls.model_fields.items() if info.is_required()}
        if len(optional_names) > 1:
            try:
                cls.model_validate(raw_arguments)
            except ValidationError as error:
                if any(name in optional_names for detail in error.errors() for name in detail["loc"][:1]):
                    return optional_names
            except RpdError:
                pass  # `Tool.parse_arguments` raises it again, and the model receives it as the call's result.
        return set()

    @model_validator(mode="before")
    @classmethod
    def _drop_null_arguments(cls, raw_arguments: Any) -> Any:
        if not isinstance(raw_arguments, dict):
            return raw_arguments
        return {name: value for name, value in raw_arguments.items() if value is not None}


@dataclass(frozen=True)
class ToolContext:
    log: SessionLog
    actor: Actor
    seat: Seat | None = None
    """The seat of the user who made the call. None for the model, and in a session without seats."""
    is_player: bool = False
    """True if the caller is not the host. The tool's value is returned to them, so it must contain no secret."""
    call_id: str = ""
    """Identifies the call in its turn, as `ToolUse.call_id` does. Empty for a user's call outside a turn."""

    @property
    def records(self) -> Records:
        return self.log.state.records

    @property
    def turn(self) -> int:
        return self.log.state.turn


@dataclass(frozen=True)
class Question:
    text: str
    choices: tuple[str, ...] = ()
    addressee: str | None = None
    """The id of the only seat that is offered `choices`."""


@dataclass(frozen=True)
class Outcome:
    """A tool has no side effects on the session: the log stores `changes` and `value` in one transaction."""

    value: ToolValue
    changes: Sequence[Change] = ()
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    """Content by digest, for the records that reference it in their `blob` field."""
    notice: str = ""
    """Sent to the model in the next turn if a user made the call, for example the result of a roll."""
    question: Question | None = None
    """If set, the turn ends with this question to the user."""
    pictures: tuple[ImageReference, ...] = ()
    """Images for the model. Users see the images in `value["pictures"]`."""


@dataclass(frozen=True)
class PlayerPermit:
    """Permission for one call by a player."""

    text: str = ""
    """The text in the arguments that reaches the model. The table's message length limit applies to it."""


def render_json(value: ToolValue) -> str:
    return to_json(value).decode()


@dataclass(frozen=True, eq=False)
class Tool[A: Arguments]:
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[Outcome]]
    """Raises `RpdError` with a message that tells the caller how to correct the call."""
    render: Callable[[ToolValue], str] = render_json
    """Converts the value to the text that is sent to the model."""
    offered: Callable[[SessionLog], bool] = lambda _log: True
    """Whether the tool is enabled for the model in this session.

    Evaluated every turn; a change invalidates the prompt cache.
    """
    guidance: str = ""
    """Text that follows the persona in the system prompt while the tool is enabled."""
    overlaps: bool = False
    """True for a slow tool that may run concurrently with other calls and edits. Records may change while it runs."""
    player_policy: Callable[[Seat, A], PlayerPermit | None] | None = None
    """Permits a player's call, or denies it by returning None or raising `RpdError`. Without it, all are denied."""
    is_read_only: Callable[[A], bool] = lambda _arguments: False
    """Whether the call changes nothing. It then reads only the records visible to its caller, with no rate limit."""
    is_owner_only: Callable[[A], bool] = lambda _arguments: False
    """Whether the call accesses data that all sessions share. It is then denied to services, and to their models."""
    is_builtin: bool = False
    """Whether rpd itself implements the tool. The safety rules for unknown programs then do not apply."""
    parameters: dict[str, Any] | None = None
    """The JSON Schema that the model receives, if it is not derived from `arguments`."""
    listed_parameters: tuple[str, ...] | None = None
    """If set, requests have only these parameters and the first sentence of `description`, followed by an ellipsis.

    The other parameters are accepted, and `use_tool` returns the complete definition.
    """
    lean_spec: ToolSpec | None = None
    """The definition in the lean profile. Without it, that profile discloses the tool on demand."""

    @cached_property
    def complete_spec(self) -> ToolSpec:
        schema = compact_schema(self.arguments) if self.parameters is None else self.parameters
        return ToolSpec(self.name, self.description, schema)

    @cached_property
    def spec(self) -> ToolSpec:
        if self.listed_parameters is None:
            return self.complete_spec
        summary = self.description.partition(". ")[0].removesuffix(".")
        return ToolSpec(
            self.name, f"{summary}…", select_properties(self.complete_spec.parameters, self.listed_parameters)
        )

    def parse_arguments(self, raw_arguments: Mapping[str, Any]) -> A:
        try:
            return self.arguments.model_validate(raw_arguments)
        except ValidationError as error:
            invalid = Invalid.from_validation(error)
            parameters = ", ".join(self.complete_spec.parameters.get("properties", ()))
            raise Invalid(invalid.code, f"{invalid.message}. {self.name} takes: {parameters}.") from error


def get_tool(tools: Mapping[str, Tool[Any]], name: str) -> Tool[Any]:
    if name not in tools:
        tool_names = ", ".join(tools) or "none"
        raise NotFound("unknown_tool", f"This session has no such tool. Its tools are: {tool_names}.")
    return tools[name]
