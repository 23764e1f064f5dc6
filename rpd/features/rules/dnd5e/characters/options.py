"""The pools of skills, expertise and racial abilities that a sheet offers."""

from rpd.features.rules.dnd5e.characters.classes import get_class, list_class_features
from rpd.features.rules.dnd5e.characters.pools import Pool
from rpd.features.rules.dnd5e.characters.proficiencies import list_racial_skills, list_tool_skills
from rpd.features.rules.dnd5e.characters.scores import list_priorities
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import SKILL_ABILITIES

ACOLYTE = "acolyte"
ACOLYTE_SKILLS = ("insight", "religion")
MULTICLASS_SKILL_CLASSES = ("bard", "ranger", "rogue")
PREFERRED_SKILLS = ("stealth", "perception")


def list_skill_pools(sheet: CharacterSheet) -> list[Pool]:
    """The background's pool is last, so that it takes the skills that fit no other."""
    priorities = list_priorities(sheet.classes[0].index)
    ranked = sorted(
        SKILL_ABILITIES,
        key=lambda skill: (skill not in PREFERRED_SKILLS, priorities.index(SKILL_ABILITIES[skill])),
    )
    unavailable = {*list_racial_skills(sheet), *(ACOLYTE_SKILLS if sheet.background == ACOLYTE else ())}
    skills = tuple(skill for skill in ranked if skill not in unavailable)
    pools = []
    for position, entry in enumerate(sheet.classes):
        rule = get_class(entry.index)["proficiency_choices"][0]
        listed = {option["item"]["index"].removeprefix("skill-") for option in rule["from"]["options"]}
        count = rule["choose"] if position == 0 else int(entry.index in MULTICLASS_SKILL_CLASSES)
        options = tuple(skill for skill in skills if skill in listed)
        pools.append(Pool(f"{get_class(entry.index)['name']} skills", entry.index, count, options))
        pools.append(Pool("Bonus Proficiencies", entry.index, 3 * (entry.subclass == "lore"), skills))
    pools.append(Pool("Skill Versatility", sheet.race, 2 * (sheet.race == "half-elf"), skills))
    pools.append(
        Pool("Background skills", sheet.background, 2, ACOLYTE_SKILLS if sheet.background == ACOLYTE else skills)
    )
    return [pool for pool in pools if pool.count]


def list_expertise_pools(sheet: CharacterSheet) -> list[Pool]:
    count = sum(
        2 for entry in sheet.classes for feature in list_class_features(entry) if feature["name"] == "Expertise"
    )
    options = tuple(dict.fromkeys((*sheet.skills, *list_racial_skills(sheet), *list_tool_skills(sheet))))
    return [Pool("Expertise", sheet.classes[0].index, count, options)] if count else []


def list_racial_ability_pools(sheet: CharacterSheet) -> list[Pool]:
    options = tuple(ability for ability in list_priorities(sheet.classes[0].index) if ability != "cha")
    return [Pool("Ability Score Increase", sheet.race, 2, options)] if sheet.race == "half-elf" else []
