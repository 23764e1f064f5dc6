"""Game terms in the Chinese strip and result lines."""

from rpd.features.rules.dnd5e.srd import load_table
from rpd.web.assets import WebAssets
from rpd.web.i18n import load_translator
from tests.support.rules import END_TURN, create_campaign, resolve_actions, start_fight

CHINESE = {"Accept-Language": "zh-CN"}


async def fetch_strip_and_story(game):
    async with game.rpd.request_raw("POST", f"/play/{game.id}/combat", json={}, headers=CHINESE) as response:
        strip = await response.text()
    async with game.rpd.request_raw("GET", f"/play/{game.id}/story", headers=CHINESE) as response:
        return strip, (await response.json())["html"]


def test_every_spell_up_to_level_3_has_a_translation():
    t = load_translator("zh", (WebAssets("rpd.features.rules"),))
    names = [spell["name"] for spell in load_table("spells").values() if spell["level"] <= 3]
    assert [name for name in names if t.translate_term(name, "spell") == name] == []
    assert (t.translate_term("Shield", "spell"), t.translate_term("Shield")) == ("护盾术", "盾牌")


async def test_a_foe_name_is_translated_and_a_character_name_is_not(rpd):
    game = await create_campaign(rpd, "Wolf")
    await start_fight(game, "Wolf")
    await resolve_actions(game, {"type": "attack", "actor": "Wolf", "target": "Ogre 1"})
    for html in await fetch_strip_and_story(game):
        assert "食人魔 1" in html
        assert "狼" not in html


async def test_a_toml_ruleset_supplies_its_own_translations(rpd):
    game = await create_campaign(rpd, ruleset="percentile")
    await game.call_tool("create_sheet", character="Edith")
    encounter = await game.call_tool("update_encounter", action="start", monsters=[{"name": "Cultist"}], auto=False)
    if encounter["current"] != "Edith":
        await resolve_actions(game, END_TURN)
    assert "拳头" in (await fetch_strip_and_story(game))[0]
    await resolve_actions(game, {"type": "check", "actor": "Edith", "skill": "Read People"})
    assert "Edith：察言观色" in (await fetch_strip_and_story(game))[1]
