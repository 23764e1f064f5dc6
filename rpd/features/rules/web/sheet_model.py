"""The view model of a sheet, which every ruleset builds, and which the page and the text form render."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rpd.features.rules.web.labels import format_parameter_value, translate_phrase
from rpd.web.i18n import Translator

type Json = Mapping[str, Any]
type BodyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Input:
    """A form control, whose value is stored at `path` in the body of its command."""

    kind: Literal["number", "text", "select", "checkboxes"]
    path: BodyPath
    label: str
    options: Mapping[Any, str] = field(default_factory=dict)
    """Labels by value."""
    value: Any = None
    placeholder: object = ""
    """For `number`. With a placeholder, the control may be empty, which sends null."""


@dataclass(frozen=True)
class Command:
    """A form that posts `body` to `path` in the session's API."""

    label: str
    path: str
    body: Json
    inputs: Sequence[Input] = ()
    is_host_only: bool = False


@dataclass(frozen=True)
class Field:
    label: str
    value: str = ""
    detail: str = ""
    commands: Sequence[Command] = ()
    breakdown: Mapping[str, int] = field(default_factory=dict)
    meter: tuple[int, int] | None = None
    """The current value and the maximum."""
    tag: str = ""
    """A status such as "Equipped"."""
    rule_name: str = ""
    """The query for `lookup_rule`."""
    reason: str = ""
    """Why the field's action is not legal now."""


@dataclass(frozen=True)
class Group:
    key: str
    label: str
    fields: Sequence[Field]
    layout: Literal["rows", "tiles"] = "rows"


@dataclass(frozen=True)
class SheetView:
    name: str
    summary: str
    groups: Sequence[Group]
    has_pending_choices: bool = False
    attribution: str = ""


@dataclass(frozen=True)
class SheetContext:
    """Builds the parts that all rulesets share, from `sheet`, the value of `get_sheet`."""

    sheet: Json
    t: Translator

    def translate_phrase(self, phrase: str, *categories: str) -> str:
        return translate_phrase(self.t, phrase, *categories)

    def build_action(self, label: str, action: Json, *inputs: Input) -> Command:
        return Command(label, "/messages", {"actions": [{**action, "actor": self.sheet["name"]}]}, inputs)

    def build_ruling(self, label: str, action: Json, *inputs: Input) -> Command:
        """The host's action on this character, which starts no turn."""
        body = {"actions": [{**action, "target": self.sheet["name"]}]}
        return Command(label, "/ops/resolve_actions", body, inputs, is_host_only=True)

    def build_update(self, label: str, arguments: Json, *inputs: Input, is_host_only: bool = False) -> Command:
        return Command(label, "/ops/update_sheet", {"character": self.sheet["name"], **arguments}, inputs, is_host_only)

    def build_setter(self, label: str, path: BodyPath, value: float | None, placeholder: object = "") -> Command:
        number = Input("number", path, label, value=value, placeholder=placeholder)
        return self.build_update(self.t("sheet.set"), {}, number, is_host_only=True)

    def build_action_input(self, kind: Literal["number", "text"], name: str, placeholder: str = "") -> Input:
        return Input(kind, ("actions", 0, name), self.t(f"sheet.inputs.{name}"), placeholder=placeholder)

    def list_legal_commands(self, key: str, name: str) -> list[Command]:
        """Return a command for each legal action whose field `key` is `name`."""
        return [
            self.build_action(
                self.t(f"sheet.actions.{legal['action']['type']}"),
                legal["action"],
                *self._iter_parameters(legal),
                *self._list_targets(legal),
            )
            for legal in self.sheet["legal_actions"]
            if legal["action"].get(key) == name
        ]

    def find_reason(self, name: str) -> str:
        return next((entry["reason"] for entry in self.sheet["unavailable_actions"] if entry["label"] == name), "")

    def build_trade(self, action_type: str, item: str = "") -> Command:
        """Without `item`, the form asks for its name."""
        quantity = Input("number", ("actions", 0, "quantity"), self.t("sheet.inputs.quantity"), value=1)
        inputs = [quantity] if item else [self.build_action_input("text", "item"), quantity]
        return self.build_action(self.t(f"sheet.actions.{action_type}"), {"type": action_type, "item": item}, *inputs)

    def build_condition_removal(self, name: str) -> Command:
        return self.build_ruling(self.t("common.remove"), {"type": "remove_condition", "condition": name})

    def build_status_field(self, conditions: Mapping[str, str]) -> Field:
        """`conditions` has the label of each condition that the host can add."""
        select = Input("select", ("actions", 0, "condition"), self.t("sheet.inputs.condition"), conditions)
        commands = [self.build_ruling(self.t("sheet.add"), {"type": "add_condition"}, select)] if conditions else []
        return Field(self.t("sheet.status"), self.t(f"sheet.statuses.{self.sheet['status']}"), commands=commands)

    def _iter_parameters(self, legal: Json) -> Iterator[Input]:
        for name, values in legal["parameters"].items():
            options = {value: format_parameter_value(self.t, name, value) for value in values}
            yield Input("select", ("actions", 0, name), self.t(f"sheet.inputs.{name}"), options)

    def _list_targets(self, legal: Json) -> list[Input]:
        if not legal["targets"]:
            return []
        kind: Literal["select", "checkboxes"] = "select" if legal["max_targets"] == 1 else "checkboxes"
        name = "target" if kind == "select" else "targets"
        options = {target: target for target in legal["targets"]}
        value = self.sheet["name"] if kind == "select" else ()
        return [Input(kind, ("actions", 0, name), self.t(f"sheet.inputs.{name}"), options, value)]


def format_fraction(amounts: Json) -> str:
    return f"{amounts['current']} / {amounts['max']}"


def get_meter(amounts: Json) -> tuple[int, int]:
    return amounts["current"], amounts["max"]
