"""Fuzz the import of cards, lorebooks, chats and tables, from file content to stored events."""

from fuzz.json_mutation import mutate_json as mutate_json
from rpd.formats.reader import read_file
from rpd.formats.world_info import write_world_info
from rpd.loop.events import Event
from rpd.loop.session_state import SessionState
from rpd.transfer.importing.options import ImportOptions
from rpd.transfer.importing.plan import ImportPlan
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_chat,
    build_chat_message,
    build_world_entry,
    build_world_info,
    encode_json,
)

WORDS = """{{char}} {{user}} {{random:a,b}} {{// <START> <BOT> @@activate @@dont_activate @@additional_keys
@@depth /a+/i data:, ## <!-- --> ``` |---| d6 1-3"""


def build_seeds():
    entry = build_book_entry(
        secondary_keys=["winter"], selective=True, use_regex=True, extensions={"probability": 50, "depth": 4}
    )
    extensions = {"depth_prompt": {"prompt": "Be brief."}, "world": "Coast", "regex_scripts": [{}]}
    assets = [{"type": "icon", "name": "main", "uri": "data:,R0lGODlh"}]
    yield encode_json(build_card(version=1))
    yield encode_json(build_card(entries=[entry], tags=["sea"], alternate_greetings=["Ahoy."], extensions=extensions))
    yield encode_json(build_card("沈青", version=3, nickname="青", assets=assets, system_prompt="{{original}}"))
    yield build_world_info(
        build_world_entry(keysecondary=["ice"], selectiveLogic=2, comment="Harbour", constant=False),
        build_world_entry(["/gull/i"], "@@activate\nA ship.", probability=5, useProbability=True, group="ships"),
        name="Coast",
    )
    yield build_chat(
        build_chat_message("Hi.", swipes=["Hi.", "Ho."], swipe_id=1), build_chat_message("Hello.", player=True)
    )
    yield b"# Coast\n\n## Weather\n| d6 | Sky |\n|---|---|\n| 1-3 | Rain |\n| 4-6 | Sun |\n\n## Gull\nA ship."
    yield b'Weather\n\n2d6,Sky,Wind\n2-6,Rain,Calm\n7,"Fog, thick",Calm\n8+,Sun,Gale\n'


def feed(data):
    imported = read_file("upload", data)
    plan = ImportPlan(SessionState(), imported, ImportOptions())
    plan.add_chat([], token_budget=1000)
    plan.set_default_campaign_name()
    for payload in plan.build_events(""):
        Event.from_row(Event(1, 0, 1, "session", 0, 0.0, payload).to_row())
    write_world_info(imported.name, imported.lore.entries)
