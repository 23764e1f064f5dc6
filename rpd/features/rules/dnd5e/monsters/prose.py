"""Parses the mechanics that a stat block states only in its description.

Each recognised phrase is consumed. A sentence with unconsumed words is rule text for the DM, and is reported as such
in the coverage table.
"""

import re
from dataclasses import replace
from typing import Any

from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.dnd5e.combat.grappling import ESCAPE_DC, SIZES
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Modifier, Save, Trigger

DAMAGE = r"(?P<average>\d+)(?: \((?P<formula>[^)]+)\))? (?P<type>\w+) damage"
SAVE = r"DC (\d+) (Str|Dex|Con|Int|Wis|Cha)\w+ saving throw(?! at the end of that turn)"
NOT_YET_SAVED = "has_not_saved"
"""The predicate of an ability that a creature is immune to after one successful save."""

_BREAK_FREE = Ability("Break Free", range="self", affects="ally", handler="monster_break_free")
_CONDITION = "blinded|charmed|frightened|paralyzed|poisoned|prone|restrained|stunned|unconscious"
_FILLER_WORDS = frozenset(
    "a an and or the it its is if in on of to be that target target's creature must can also then this "  # noqa: SIM905
    "one each take takes taking plus make makes succeed against magic magically failed save failure".split()
)
_TARGET_FILTERS = (
    (r"(?:is a creature )?other than an elf or undead", ("!other:elf", "!other:undead")),
    (r"other than an undead or a construct", ("!other:undead", "!other:construct")),
    (r"other than an undead|non-undead", ("!other:undead",)),
    (r"(?<=Each )living", ("!other:undead", "!other:construct")),
    (r"that isn't an aberration", ("!other:aberration",)),
    (r"that isn't a demon", ("!other:demon",)),
    (r"(?<=[Oo]ne )humanoid or beast", ("other:humanoid|other:beast",)),
    (r"(?<=Every )humanoid and giant", ("other:humanoid|other:giant",)),
    (r"(?<=[Oo]ne )(?<!than one )humanoid|(?<=target is a )humanoid", ("other:humanoid",)),
    (r"(?<=one )frightened", ("other:frightened",)),
    (r"(?<=One creature )charmed by the \w+|a creature charmed by it or a willing", ("other:charmed",)),
    (r"(?<=One creature )grappled by the \w+|slams creatures grappled by it", ("other:grappled",)),
    (
        r"one willing creature, or a creature that is grappled by the vampire, incapacitated, or restrained",
        ("other:grappled|other:incapacitated|other:restrained",),
    ),
)
_MODIFIER_PHRASES = (
    (
        r"(?:While poisoned in this way, the|The cursed) target can't regain hit points",
        (Modifier("flag", "cannot_heal"),),
    ),
    (
        r"have disadvantage on Strength-based attack rolls, Strength checks, and Strength saving throws",
        tuple(Modifier("disadvantage", roll, when=("str",)) for roll in ("attack", "check", "save")),
    ),
    (
        r"has disadvantage on Strength checks and Strength saving throws",
        tuple(Modifier("disadvantage", roll, when=("str",)) for roll in ("check", "save")),
    ),
    (
        r"Until the curse ends, the target has disadvantage on Wisdom saving throws and all ability checks",
        (Modifier("disadvantage", "save", when=("wis",)), Modifier("disadvantage", "check")),
    ),
    (
        r"can't use reactions, its speed is halved, and it can't make more than one attack on its turn",
        (Modifier("percent", "reaction"), Modifier("percent", "speed", "50"), Modifier("percent", "attack_count")),
    ),
)


class Prose:
    """A description whose phrases are consumed as they are parsed."""

    def __init__(self, text: str) -> None:
        self.text = self._remainder = re.sub(r"\bft\.(?=,| [a-z])|\bft\b", "feet", " ".join(text.split()))

    def consume_phrase(self, pattern: str) -> re.Match[str] | None:
        if match := re.search(pattern, self._remainder):
            self._remainder = self._remainder[: match.start()] + " " * len(match[0]) + self._remainder[match.end() :]
        return match

    def get_unparsed_text(self) -> str:
        sentences = re.finditer(r"[^.]+\.?", self.text)
        return "".join(
            sentence[0]
            for sentence in sentences
            if set(re.findall(r"[\w']+", self._remainder[sentence.start() : sentence.end()].lower())) - _FILLER_WORDS
        ).strip()


def build_damage(match: re.Match[str]) -> Damage:
    """`match` has the groups of `DAMAGE`."""
    return Damage((match["formula"] or match["average"]).replace(" ", ""), match["type"])


def parse_target_filter(prose: Prose) -> tuple[str, ...]:
    """Return the `when` clauses that restrict the targets."""
    clauses = [clause for pattern, added in _TARGET_FILTERS if prose.consume_phrase(pattern) for clause in added]
    if match := prose.consume_phrase(r"(Small|Medium|Large|Huge) or smaller"):
        clauses += [f"!other:{size}" for size in SIZES[SIZES.index(match[1].lower()) + 1 :]]
    if prose.consume_phrase(r"(?:If|On|A target that succeeds)[^.]* immune to [^.]*24 hours"):
        clauses.append(NOT_YET_SAVED)
    return tuple(clauses)


def parse_outcome(name: str, prose: Prose) -> Ability:
    """Return the target filter, saving throw, damage and effect that `prose` describes."""
    when = parse_target_filter(prose)
    save = None
    if match := prose.consume_phrase(SAVE):
        is_halved = prose.consume_phrase(
            r"half as much damage on a successful one|"
            r"(?:On a successful save|throw is successful), the \w+ takes (?:only )?half the [\w ]+"
        )
        save = Save(match[2].lower(), match[1], "half" if is_halved else "none")
    effect = _parse_effect(name, prose, save)
    damage = []
    if match := prose.consume_phrase(rf"(?:or|,|target|and|^ +|\s\s) (?:take|takes|taking) {DAMAGE}(?! (?:for|at) )"):
        damage.append(build_damage(match))
        if match := prose.consume_phrase(rf"plus {DAMAGE}"):
            damage.append(build_damage(match))
    handler = ""
    if prose.consume_phrase(r"(?:have its )?hit point maximum (?:is )?reduced by an amount equal to the damage taken"):
        handler = "monster_life_drain"
        prose.consume_phrase(r"reduction lasts until the \w+ finishes a long rest")
        prose.consume_phrase(r"dies if this \w+ reduces its hit point maximum to 0")
    elif prose.consume_phrase(r"or drop to 0 hit points"):
        handler = "monster_drop_target"
    elif prose.consume_phrase(r"that has \d+ hit points or fewer") and prose.consume_phrase("or die"):
        # The limit is 100 in the SRD. The data misprints it.
        handler, when = "monster_slay_target", (*when, "other_has_at_most_100_hit_points")
    tags = ("magical",) if re.search(r"magical|this magic", prose.text) else ()
    return Ability(name, when=when, tags=tags, save=save, damage=tuple(damage), effect=effect, handler=handler)


def _parse_effect(name: str, prose: Prose, save: Save | None) -> EffectDefinition | None:
    if save and prose.consume_phrase(r"begins to turn to stone and is restrained\..*? is petrified"):
        petrified = EffectDefinition("petrified", ("petrified",), **_parse_duration(prose))
        second_stage = Ability(name, range="self", save=save, effect=petrified)
        return EffectDefinition(
            name, ("restrained",), triggers=(Trigger("turn_end", name, ability=second_stage, ends_effect=True),)
        )
    modifiers = [
        modifier for pattern, added in _MODIFIER_PHRASES if prose.consume_phrase(pattern) for modifier in added
    ]
    triggers = _parse_triggers(name, prose)
    escape = prose.consume_phrase(r"(?<=is )(?:also )?grappled \(escape DC (\d+)\)")
    conditions = _parse_conditions(prose, is_grapple=bool(escape))
    if not (conditions or modifiers or triggers):
        return None
    if conditions == ("prone",):
        return EffectDefinition("prone", conditions)
    web = prose.consume_phrase(r"by webbing\. As an action, the restrained \w+ can make a DC (\d+) Strength[^.]*")
    escape = escape or web
    is_repeated = prose.consume_phrase(
        r"(?:frightened |poisoned |blinded )?\w+ can repeat the saving throw (?:at the end of|on) each of its turns"
    )
    prose.consume_phrase(r"ending the [\w ]+ (?:on a success|with a successful save)")
    return EffectDefinition(
        name,
        conditions,
        tuple(modifiers),
        triggers,
        abilities=(_BREAK_FREE,) if web else (),
        variables=((ESCAPE_DC, int(escape[1])),) if escape else (),
        repeat_save=Save(save.ability, save.dc) if save and is_repeated else None,
        **({} if escape else _parse_duration(prose)),
    )


def _parse_conditions(prose: Prose, *, is_grapple: bool) -> tuple[str, ...]:
    if is_grapple:
        prose.consume_phrase(r"[Uu]ntil th\w+ grapple ends")
        matches = [
            prose.consume_phrase(rf"(?:(?<=is )|(?<=and )|(?<=, ))({name})") for name in ("restrained", "blinded")
        ]
        return ("grappled", *(match[1] for match in matches if match))
    first = prose.consume_phrase(
        rf"(?:(?:or|and) (?:be|become|fall) (?:magically |knocked )?|and knocked |^ *The \w+ is |"
        rf"failed save, the creature is )({_CONDITION})"
    )
    second = prose.consume_phrase(r"Until this poison ends, the target is (\w+)")
    return tuple(match[1] for match in (first, second) if match)


def _parse_triggers(name: str, prose: Prose) -> tuple[Trigger, ...]:
    if prose.consume_phrase(r"effect ends for a creature if the creature takes damage"):
        return (Trigger("damaged", name, ends_effect=True),)
    match = prose.consume_phrase(
        rf"(?:While poisoned in this way, a target )?takes {DAMAGE} at the (?P<boundary>start|end) of each of its turns"
    )
    match = match or prose.consume_phrase(rf"at the (?P<boundary>start) of [\w' ]+ turns, the target takes {DAMAGE}")
    if not match:
        return ()
    ability = Ability(name, Cost("free"), range="self", damage=(build_damage(match),))
    return (Trigger("turn_start" if match["boundary"] == "start" else "turn_end", name, ability=ability),)


def _parse_duration(prose: Prose) -> dict[str, Any]:
    """Return the duration fields of an `EffectDefinition`."""
    if match := prose.consume_phrase(r"until the (start|end) of (its|the [\w ]+'s) next turn"):
        clock = "target" if match[2] in ("its", "the creature's") else "source"
        return {"rounds": 1, "boundary": match[1], "clock": clock}
    if match := prose.consume_phrase(r"(?:These effects last |cursed )?for (\d+ (?:minute|hour|day)s?)"):
        return {"rounds": parse_duration(match[1]), "clock": "target"}
    return {}


def attach_unparsed_text(ability: Ability, prose: Prose) -> Ability:
    """Return `ability` with a rider that reports the unparsed sentences after a hit or a failed save."""
    text = prose.get_unparsed_text()
    if not text:
        return ability
    if ability.is_area or (ability.save is None and ability.attack is None):
        return replace(ability, text=text)
    return replace(ability, riders=(*ability.riders, Ability(ability.name, text=text)))
