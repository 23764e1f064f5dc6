"""Builds the view of a TOML ruleset's sheet from its `groups`."""

from collections.abc import Iterator
from dataclasses import dataclass

from rpd.features.rules.declarative.schema import Definition
from rpd.features.rules.web.sheet_model import Command, Field, Group, Json, SheetContext, SheetView, format_fraction

TILE_GROUPS = ("resources", "abilities")


@dataclass(frozen=True)
class TomlSheetBuilder(SheetContext):
    definition: Definition

    def build_view(self) -> SheetView:
        groups = [self._build_group(group) for group in self.sheet["groups"]]
        groups.append(Group("actions", self.t("sheet.groups.actions"), [*self._iter_actions()]))
        return SheetView(self.sheet["name"], self.sheet["class"] or "", groups)

    def _translate_text(self, text: str) -> str:
        """The file's own translation precedes that of `[terms]`."""
        translation = self.definition.translate_text(text).get(self.t.language, text)
        return self.translate_phrase(text) if translation == text else translation

    def _build_group(self, group: Json) -> Group:
        key = group["key"]
        fields = [self._build_field(key, field, index) for index, field in enumerate(group["fields"])]
        if key == "conditions":
            conditions = {name: self._translate_text(name) for name in self.definition.conditions}
            fields.insert(0, self.build_status_field(conditions))
        elif key == "resources":  # A party card shows the first field as hit points.
            fields.insert(0, fields.pop([*self.definition.resources].index(self.definition.hit_points)))
        return Group(key, self._translate_text(group["label"]["en"]), fields, "tiles" if key in TILE_GROUPS else "rows")

    def _build_field(self, key: str, field: Json, index: int) -> Field:
        name, value, has_maximum = field["name"], field["value"], "max" in field
        commands = [*self._iter_commands(key, field, index)]
        if (action := field.get("action")) and key != "attacks":
            commands.insert(0, self.build_action(self.t(f"sheet.actions.{action['type']}"), action))
        text = "" if value is None else str(value)
        return Field(
            self._translate_text(name),
            format_fraction({"current": value, "max": field["max"]}) if has_maximum else text,
            commands=commands,
            meter=(value, field["max"]) if has_maximum else None,
            rule_name=name if name in self.definition.items or name in self.definition.conditions else "",
            reason=self.find_reason(name) if key == "attacks" else "",
        )

    def _iter_commands(self, key: str, field: Json, index: int) -> Iterator[Command]:
        name, value, label = field["name"], field["value"], self.t("sheet.current")
        match key:
            case "resources" if "max" in field:
                yield self.build_setter(label, ("override", "resources", name), value)
                if name == self.definition.hit_points:
                    yield self.build_setter(self.t("sheet.maximum"), ("override", "max_hit_points"), field["max"])
            case "resources":
                yield self.build_setter(label, ("override", "armor"), value)
            case "attacks":
                yield from self.list_legal_commands("weapon", name)
            case "conditions":
                yield self.build_condition_removal(name)
            case "inventory" if index == 0:
                yield from (self.build_trade("buy"), self.build_setter(label, ("gold",), value))
            case "inventory":
                yield from self.list_legal_commands("item", name)
                if (item := self.definition.items.get(name)) and item.price is not None:
                    yield self.build_trade("sell", name)
            case _:
                yield self.build_setter(label, (key, name), value)

    def _iter_actions(self) -> Iterator[Field]:
        for action_type in ("push", "spend"):
            if commands := self.list_legal_commands("type", action_type):
                yield Field(commands[0].label, commands=commands)
        for kind in self.definition.rests:
            command = self.build_action(self.t("sheet.actions.rest"), {"type": "rest", "kind": kind})
            label = self.t("sheet.named_rest", name=self._translate_text(kind))
            yield Field(self.t.get(f"sheet.rests.{kind}", label), commands=[command])
