from rpd.game.lore.markers import remove_markers
from rpd.transfer.importing import read_upload
from tests.support.client import get_prompt_text
from tests.support.model_server import build_tool_call


async def test_an_editors_changes_reach_the_next_request(game, model):
    await game.wait_until_idle()
    (game.directory / "rp-worldbook.md").write_text("## Mill\nIts wheel turns backwards.\n")
    (game.directory / "handout.md").write_text("A torn map.")
    await game.say("We walk to the mill.")
    assert "Its wheel turns backwards." in get_prompt_text(model.requests[-1])
    assert "handout.md" in get_prompt_text(model.requests[-1])


async def test_a_rewind_restores_the_working_copy_and_keeps_user_edits(game, model):
    model.script = [
        build_tool_call("write", {"path": "plot.md", "text": "The duke lies."}),
        "You arrive.",
        build_tool_call("edit", {"path": "plot.md", "old": "lies", "new": "dies"}),
        build_tool_call("write", {"path": "later.md", "text": "A funeral."}),
        "A bell tolls.",
    ]
    await game.say("We arrive.")
    await game.say("We wait.")
    await game.wait_until_idle()
    assert (game.directory / "plot.md").read_text() == "The duke dies."
    (game.directory / "mine.md").write_text("My notes.")

    await game.rewind(1)
    await game.wait_until_idle()
    files = {path.name: remove_markers(path.read_text()) for path in game.directory.iterdir()}
    assert files == {"rp-worldbook.md": "", "plot.md": "The duke lies.", "mine.md": "My notes."}


async def test_a_fork_gets_its_own_working_copy(game):
    await game.call_tool("write", path="plot.md", text="The duke lies.")
    await game.say("We arrive.")
    fork = await game.fork(1)
    await game.call_tool("edit", path="plot.md", old="lies", new="dies")
    await game.wait_until_idle()
    await fork.wait_until_idle()
    assert (fork.directory / "plot.md").read_text() == "The duke lies."
    assert (game.directory / "plot.md").read_text() == "The duke dies."


async def test_markers_reach_neither_the_model_nor_an_import(game, rpd, model):
    await game.call_tool("rp_lore", action="set", title="Mill", content="It leans.")
    await game.wait_until_idle()
    path = game.directory / "rp-worldbook.md"
    buffer = path.read_text()
    assert buffer.count("<!-- rpd:") == 2
    path.write_text(buffer + "It creaks.\n")
    await game.say("We walk to the mill.")
    assert "It creaks." in get_prompt_text(model.requests[-1]) and "<!-- rpd" not in get_prompt_text(model.requests[-1])
    assert "<!-- rpd" not in (await game.call_tool("read", path="rp-worldbook.md"))["text"]
    imported = await read_upload("rp-worldbook.md", buffer.encode())
    assert [entry.text for entry in imported.lore.entries] == ["It leans."]
    assert not imported.notes and not imported.lore.description
