from dataclasses import replace

import pytest

from rpd.providers import demo
from rpd.providers.demo.adventure import load_adventure
from tests.support.client import InProcessRpd
from tests.support.rules import END_TURN, fix_dice


@pytest.fixture
async def rpd(monkeypatch):
    monkeypatch.setattr(demo, "DEMO_MODEL", replace(demo.DEMO_MODEL, chunk_delay_seconds=0))
    async with InProcessRpd(None) as rpd_server:
        yield rpd_server


async def start_demo_fight(game, language):
    adventure = load_adventure(language)
    await fix_dice(game)
    for text in ({"en": "Begin.", "zh": "开始。"}[language], adventure.beats["ambush"].label, "1"):
        turn = await game.say(text)
    assert turn["text"].endswith(adventure.fight.instructions)
    return adventure


async def get_current_name(game):
    return (await game.call_tool("update_encounter", action="get"))["current"]


def assert_narrates_facts(text, facts, script):
    """Each attack and death has its sentence, and no other outcome of an attack is narrated."""
    expected_events = set()
    for fact in facts:
        if fact["kind"] == "attack":
            event = ("critical" if fact["critical"] else "hit") if fact["hit"] else "miss"
            expected_events.add((event, fact["actor"], fact["target"]))
        elif fact["kind"] == "death" and fact["target"] in script.foes:
            expected_events |= {("death", fact["target"], name) for name in script.party}
    narrated_events = {
        (event, actor, target)
        for side, actors, targets in (("party", script.party, script.foes), ("foes", script.foes, script.party))
        for event in ("hit", "critical", "miss", "death")
        for sentence in script.sentences[side].get(event, ())
        for actor in actors
        for target in targets
        if sentence.format(actor=actor, target=target) in text
    }
    assert narrated_events == expected_events


@pytest.mark.parametrize(("language", "ending_id"), [("en", "fight_won"), ("zh", "fight_won"), ("en", "fight_lost")])
async def test_the_fight_is_narrated_from_the_results_of_the_players_actions(game, language, ending_id):
    adventure = await start_demo_fight(game, language)
    for _ in range(60):
        if not (name := await get_current_name(game)):
            break
        legal_actions = (await game.call_tool("get_sheet", character=name))["legal_actions"]
        attacks = [
            legal["action"] | {"target": legal["targets"][0]}
            for legal in legal_actions
            if legal["action"]["type"] == "attack" and ending_id == "fight_won"
        ]
        turn = await game.say("", actions=[*attacks[:1], END_TURN])
        results = (await game.get_tool_results("resolve_actions"))[-1]["value"]["results"]
        assert_narrates_facts(turn["text"], [fact for result in results for fact in result["facts"]], adventure.fight)
    assert adventure.beats[ending_id].text in turn["text"]
    assert turn["text"].endswith(adventure.closing)


@pytest.mark.parametrize(("language", "text"), [("en", "I attack the bosun"), ("zh", "攻击水手长")])
async def test_typed_text_plays_a_turn_or_gets_a_hint(game, language, text):
    script = (await start_demo_fight(game, language)).fight
    name = await get_current_name(game)
    assert (await game.say("I sing."))["text"] == script.off_script
    turn = await game.say(text)
    results = (await game.get_tool_results("resolve_actions"))[-1]["value"]["results"]
    facts = [fact for result in results for fact in result["facts"]]
    assert (facts[0]["actor"], facts[0]["target"]) == (name, script.foes[0])
    assert_narrates_facts(turn["text"], facts, script)
