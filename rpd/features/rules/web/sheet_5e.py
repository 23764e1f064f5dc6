"""Builds the view of a 5e sheet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.characters.breakdowns import build_breakdown
from rpd.features.rules.dnd5e.characters.inventory import get_custom_items
from rpd.features.rules.dnd5e.characters.items import get_item
from rpd.features.rules.dnd5e.characters.pending import list_choices
from rpd.features.rules.dnd5e.combat.movement import OPPORTUNITY_ATTACK
from rpd.features.rules.dnd5e.damage import ZERO_HIT_POINTS
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.dnd5e.srd import get_attribution, load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, get_statistics
from rpd.features.rules.web.sheet_model import (
    Command,
    Field,
    Group,
    Input,
    Json,
    SheetContext,
    SheetView,
    format_fraction,
    get_meter,
)

REACTION_POLICIES = ("ask", "auto", "never")
TILE_GROUPS = ("vitals", "abilities")


def _format_summary(context: SheetContext) -> str:
    classes = [
        f"{entry['name']} {entry['level']}" + (f" ({entry['subclass']})" if entry["subclass"] else "")
        for entry in context.sheet.get("classes", ())
    ]
    return " · ".join(map(context.translate_phrase, filter(None, [context.sheet.get("race"), *classes])))


@dataclass(frozen=True)
class Dnd5eSheetBuilder(SheetContext):
    creature: Creature

    def build_view(self) -> SheetView:
        sheet, is_character = self.sheet, "export" in self.sheet
        fields_by_key = {
            "vitals": self._iter_vitals(),
            "abilities": map(self._build_ability, sheet["abilities"]),
            "conditions": self._iter_conditions(),
            "attacks": map(self._build_attack, sheet["attacks"]),
            "saves": (self._build_roll("saves", index, ABILITY_NAMES[index]) for index in sheet["saves"]),
            "skills": (
                self._build_roll("skills", index, entry["name"]) for index, entry in load_table("skills").items()
            ),
            "spellcasting": self._iter_spellcasting(),
            "spells": (
                self._build_spell(int(level), name) for level, names in sheet["spells"].items() for name in names
            ),
            "features": self._iter_features(),
            "inventory": self._iter_inventory() if is_character else (),
            "rest": self._iter_recovery() if is_character else (),
            "reactions": self._iter_reactions() if is_character else (),
        }
        groups = [
            Group(key, self.t(f"sheet.groups.{key}"), [*fields], "tiles" if key in TILE_GROUPS else "rows")
            for key, fields in fields_by_key.items()
        ]
        has_pending_choices = bool(sheet.get("can_level_up") or sheet.get("pending"))
        return SheetView(sheet["name"], _format_summary(self), groups, has_pending_choices, get_attribution())

    def _build_override(self, key: str, value: int, label_key: str = "sheet.override") -> Command:
        stored = self.sheet.get("export", {}).get("overrides", {}).get(key)
        return self.build_setter(self.t(label_key), ("overrides", key), stored, placeholder=value)

    def _build_number(self, key: str, value_format: str = "", *actions: Command) -> Field:
        value, breakdown = self.sheet[key], self._translate_breakdown(self.sheet["breakdowns"].get(key, {}))
        commands = [*actions, self._build_override(key, value)]
        return Field(self.t(f"sheet.{key}"), format(value, value_format), commands=commands, breakdown=breakdown)

    def _translate_breakdown(self, breakdown: Mapping[str, int]) -> dict[str, int]:
        return {self.translate_phrase(label): value for label, value in breakdown.items()}

    def _iter_vitals(self) -> Iterator[Field]:
        t, hit_points = self.t, self.sheet["hit_points"]
        amount = self.build_action_input("number", "amount")
        commands = [
            *(self.build_ruling(t(f"sheet.actions.{name}"), {"type": name}, amount) for name in ("damage", "heal")),
            self.build_setter(t("sheet.current"), ("overrides", "hit_points"), hit_points["current"]),
            self.build_setter(t("sheet.temporary"), ("overrides", "temporary_hit_points"), hit_points["temporary"]),
            self._build_override("max_hit_points", hit_points["max"], "sheet.override_maximum"),
        ]
        detail = t("sheet.temporary_amount", amount=hit_points["temporary"]) if hit_points["temporary"] else ""
        breakdown = self._translate_breakdown(self.sheet["breakdowns"]["hit_points"])
        yield Field(
            t("sheet.hit_points"), format_fraction(hit_points), detail, commands, breakdown, get_meter(hit_points)
        )
        yield self._build_number("armor_class")
        roll = self.build_action(t("sheet.actions.check"), {"type": "check", "skill": "initiative"})
        yield self._build_number("initiative", "+", roll)
        yield self._build_number("speed")
        yield self._build_number("proficiency_bonus", "+")

    def _build_ability(self, index: str) -> Field:
        score = self.sheet["abilities"][index]
        roll = self.build_action(self.t("sheet.actions.check"), {"type": "check", "ability": index})
        commands = [roll, self._build_override(f"abilities.{index}", score)]
        breakdown = {}
        if base := self.sheet.get("export", {}).get("abilities", {}).get(index):
            breakdown = {self.t.translate_term("Base"): base, self.t("sheet.increases"): score - base}
        label, modifier = (
            self.t.translate_term(ABILITY_NAMES[index]),
            get_statistics(self.creature).variables[index.upper()],
        )
        return Field(
            label, str(score), f"{modifier:+}", commands, {name: value for name, value in breakdown.items() if value}
        )

    def _build_roll(self, group: str, index: str, name: str) -> Field:
        value, breakdown = self.sheet[group][index], self.sheet["breakdowns"][group][index]
        action = {"type": "save", "ability": index} if group == "saves" else {"type": "check", "skill": name}
        roll = self.build_action(self.t(f"sheet.actions.{action['type']}"), action)
        return Field(
            self.t.translate_term(name),
            f"{value:+}",
            commands=[roll, self._build_override(f"{group}.{index}", value)],
            breakdown=self._translate_breakdown(breakdown),
            tag=next(
                (self.t(f"sheet.tags.{tag.lower()}") for tag in ("Proficiency", "Expertise") if tag in breakdown), ""
            ),
        )

    def _build_attack(self, attack: Json) -> Field:
        name, bonus = attack["name"], attack["attack_bonus"]
        return Field(
            self.translate_phrase(name),
            f"{bonus:+}",
            self.translate_phrase(attack["damage"]),
            [*self.list_legal_commands("weapon", name), self._build_override(f"attacks.{name}", bonus)],
            self._translate_breakdown(self.sheet["breakdowns"]["attacks"][name]),
            reason=self.find_reason(name),
        )

    def _iter_conditions(self) -> Iterator[Field]:
        labels = {index: self.t.translate_term(entry["name"]) for index, entry in load_table("conditions").items()}
        status = self.build_status_field(labels)
        if self.creature.status == "dying" and "death_saves" in self.sheet:
            status = replace(status, detail=self.t("sheet.death_saves", **self.sheet["death_saves"]))
        yield status
        effects = {effect["name"].lower(): effect for effect in self.sheet["effects"]}
        effects.pop(ZERO_HIT_POINTS.name, None)  # The status and the conditions already describe it.
        for key in dict.fromkeys([*self.sheet["conditions"], *effects]):
            effect = effects.get(key, {"name": key, "rounds": None})
            yield Field(
                labels.get(key) or self.translate_phrase(effect["name"], "spell"),
                str(self.sheet["exhaustion"]) if key == "exhaustion" else "",
                self.t("sheet.rounds", count=effect["rounds"]) if effect["rounds"] else "",
                [self.build_condition_removal(effect["name"])],
                rule_name=effect["name"],
            )

    def _build_resource(self, label: str, name: str, amounts: Json) -> Field:
        setter = self.build_setter(self.t("sheet.current"), ("overrides", "resources", name), amounts["current"])
        override = self._build_override(f"max_resources.{name}", amounts["max"], "sheet.override_maximum")
        return Field(label, format_fraction(amounts), commands=[setter, override], meter=get_meter(amounts))

    def _iter_spellcasting(self) -> Iterator[Field]:
        if self.sheet["spell_save_dc"] is None:
            return
        yield self._build_number("spell_save_dc")
        bonus = self.sheet["spell_attack_bonus"]
        terms = [term for term in self.sheet["breakdowns"]["spell_save_dc"].items() if term[0] not in ("Base", "Other")]
        breakdown = self._translate_breakdown(build_breakdown(terms, bonus))
        yield replace(self._build_number("spell_attack_bonus", "+"), breakdown=breakdown)
        for level, amounts in self.sheet["spell_slots"].items():
            name = f"spell_slot_{level}"
            name = name if name in get_statistics(self.creature).resources else "pact_slot"
            yield self._build_resource(self.t("sheet.slots", level=level), name, amounts)
        if "export" in self.sheet:
            yield from self._iter_preparation()

    def _iter_preparation(self) -> Iterator[Field]:
        sheet = parse_character_sheet(self.creature.sheet)
        choices = [choice for choice in list_choices(sheet) if choice.field == "prepared_spells"]
        if limit := sum(choice.count for choice in choices):
            entries = [load_table("spells")[index] for choice in choices for index in choice.options]
            options = {
                entry[
                    "index"
                ]: f"{self.t.translate_term(entry['name'], 'spell')} · {self._format_level(entry['level'])}"
                for entry in sorted(entries, key=lambda entry: (entry["level"], entry["name"]))
            }
            label = self.t("sheet.choose_spells", count=limit)
            checkboxes = Input("checkboxes", ("prepared_spells",), label, options, sheet.prepared_spells)
            command = self.build_update(self.t("sheet.prepare"), {}, checkboxes)
            yield Field(self.t("sheet.prepared_spells"), f"{len(sheet.prepared_spells)} / {limit}", commands=[command])

    def _format_level(self, level: int) -> str:
        return self.t("sheet.spell_level", level=level) if level else self.t("sheet.cantrip")

    def _build_spell(self, level: int, name: str) -> Field:
        commands = self.list_legal_commands("spell", name)
        label, detail = self.t.translate_term(name, "spell"), self._format_level(level)
        return Field(label, "", detail, commands, rule_name=name, reason=self.find_reason(name))

    def _iter_features(self) -> Iterator[Field]:
        """A resource or a legal `use` that belongs to no listed feature gets its own field."""
        features, resources = self.sheet.get("features", ()), self.sheet["resources"]
        usable = [name for legal in self.sheet["legal_actions"] if (name := legal["action"].get("feature"))]
        names = {label.partition(" (")[0]: label for label in features}
        suffixes = {name.rpartition(": ")[2] for name in names} | names.keys()
        names |= {name: name for name in usable if name not in suffixes}
        for name, label in ({name: name for name in resources} | names).items():
            text, action_name = self.translate_phrase(label), name if name in usable else name.rpartition(": ")[2]
            field = self._build_resource(text, name, resources[name]) if name in resources else Field(text)
            commands = [*self.list_legal_commands("feature", action_name), *field.commands]
            yield replace(field, commands=commands, rule_name=name, reason=self.find_reason(action_name))

    def _iter_inventory(self) -> Iterator[Field]:
        t, sheet = self.t, self.sheet
        new_item = Input("text", ("add_items",), t("sheet.inputs.item"))
        commands = [
            self.build_trade("buy"),
            self.build_setter(t("sheet.gold"), ("gold",), sheet["gold"]),
            self.build_update(t("sheet.add"), {}, new_item, is_host_only=True),
        ]
        yield Field(t("sheet.money"), self.translate_phrase(sheet["money"]), commands=commands)
        yield from (self._build_item(name, quantity) for name, quantity in sheet["inventory"].items() if quantity)

    def _build_item(self, name: str, quantity: int) -> Field:
        t, item, attuned = self.t, get_item(name, get_custom_items(self.creature)), self.sheet["attuned"]
        commands = self.list_legal_commands("item", name)
        if item.is_equippable:
            key = "unequip" if name in self.sheet["equipped"] else "equip"
            commands.append(self.build_update(t(f"sheet.{key}"), {key: [name]}))
        if item.requires_attunement:
            key = "unattune" if name in attuned else "attune"
            commands.append(self.build_update(t(f"sheet.{key}"), {"attuned": sorted({*attuned} ^ {name})}))
        if item.price is not None:
            commands.append(self.build_trade("sell", name))
        for key in ("add_items", "remove_items"):
            commands.append(self.build_update(t(f"sheet.{key}"), {key: {name: 1}}, is_host_only=True))
        tag = next((t(f"sheet.tags.{key}") for key in ("attuned", "equipped") if name in self.sheet[key]), "")
        value = f"×{quantity}" if quantity > 1 else ""
        return Field(t.translate_term(name), value, commands=commands, tag=tag, rule_name=name)

    def _iter_recovery(self) -> Iterator[Field]:
        t, sheet = self.t, self.sheet
        for die, amounts in sheet["hit_dice"].items():
            yield self._build_resource(t("sheet.hit_dice", die=die), f"hit_dice_{die}", amounts)
        hit_dice = Input(
            "number", ("actions", 0, "amount"), t("sheet.spend_hit_dice"), placeholder=t("sheet.as_needed")
        )
        for kind, inputs in (("short", [hit_dice]), ("long", [])):
            command = self.build_action(t("sheet.actions.rest"), {"type": "rest", "kind": kind}, *inputs)
            yield Field(t(f"sheet.rests.{kind}"), commands=[command])
        experience = " / ".join(
            f"{amount:,}" for amount in (sheet["experience"], sheet["next_level_experience"]) if amount is not None
        )
        setter = self.build_setter(t("sheet.experience"), ("experience",), sheet["experience"])
        yield Field(t("sheet.experience"), experience, commands=[setter])
        setter = self.build_setter(t("sheet.level"), ("level",), sheet["level"])
        yield Field(t("sheet.level"), str(sheet["level"]), commands=[setter])

    def _iter_reactions(self) -> Iterator[Field]:
        policies = self.sheet["reactions"]
        triggers = [trigger for hook in get_statistics(self.creature).index.triggers.values() for trigger in hook]
        names = [trigger.name for trigger in triggers if trigger.is_optional or trigger.cost.action == "reaction"]
        options = {policy: self.t(f"sheet.policies.{policy}") for policy in REACTION_POLICIES}
        for name in dict.fromkeys([OPPORTUNITY_ATTACK, *names, *policies, "*"]):
            policy = policies.get(name) or policies.get("*", "ask")
            select = Input("select", ("reactions", name), self.t("sheet.inputs.policy"), options, policy)
            label = self.t("sheet.other_reactions") if name == "*" else self.t.translate_term(name, "spell")
            yield Field(label, "", options[policy], [self.build_update(self.t("common.save"), {}, select)])
