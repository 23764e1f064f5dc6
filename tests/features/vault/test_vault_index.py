import asyncio
import sys

import pytest

from rpd.config.settings import validate_settings
from rpd.errors import Invalid
from rpd.features.vault import watcher
from rpd.features.vault.service import open_vault
from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.command import run_cli
from tests.support.dm_calls import play_tool_call, write_file
from tests.support.vault import commit_all, write_files


def get_last_input(model):
    return model.requests[-1]["messages"][-1]["content"]


def get_tool_names(model):
    return {tool["function"]["name"] for tool in model.requests[-1]["tools"]}


async def configure_vault(game, **values):
    config = game.rpd.daemon.config
    await config.update_settings({"vault": {"path": str(config.settings.vault.path), **values}})


async def test_the_index_follows_the_input_and_is_sent_again_only_when_it_changes(vault_game, vault_directory, model):
    commit_all(vault_directory)
    write_file(vault_directory / "drafts/Storm.md", "A storm.")
    await vault_game.post("/vault/refresh")
    await vault_game.say("Hello.")
    before, index = get_last_input(model).split("<kb-context>")
    assert before.startswith("Hello.")
    assert "Areas: People/ 1, Places/ 1 (Coast/ 1), drafts/ 1\nDrafts (1): Storm.md\n" in index
    assert "Git: main. Uncommitted (1): drafts/Storm.md\n</kb-context>" in index
    await vault_game.post("/vault/refresh")
    await vault_game.say("Again.")
    assert get_prompt_text(model.requests[-1]).count("<kb-context>") == 1
    await vault_game.call_tool("write", path="vault/drafts/Fog.md", text="Fog.")
    await vault_game.say("And now?")
    assert "Drafts (2): Fog.md, Storm.md" in get_last_input(model)
    assert has_request_prefix(model.requests[-1], model.requests[0])


async def test_an_external_note_edit_is_detected_without_a_refresh(vault_game, vault_directory, model, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_INTERVAL_PER_SCAN_SECOND", 0)
    await vault_game.say("Hello.")
    write_file(vault_directory / "People/Maud.md", "Maud.")
    while (await vault_game.call_tool("kb_status"))["notes"] == 4:
        await asyncio.sleep(0.1)
    await vault_game.say("Again.")
    assert "People/ 2" in get_last_input(model)


async def test_a_turn_does_not_rescan_an_unchanged_vault(vault_game, monkeypatch):
    monkeypatch.setattr(watcher.Vault, "_is_due", lambda _: False)
    await vault_game.say("Hello.")
    vault = vault_game.rpd.daemon.services.get_singleton(open_vault)
    index = await vault.get_index(vault.require_directory())
    await vault_game.say("Again.")
    assert await vault.get_index(vault.require_directory()) is index


async def test_the_index_reduces_detail_stepwise_to_fit_its_budget(vault_game, vault_directory, model):
    write_files(vault_directory, {f"地区 {area}/Inner/{area}.md": "" for area in range(30)})
    sizes = []
    for budget in (2_000, 800, 450, 300):
        await configure_vault(vault_game, index_bytes=budget)
        await (await vault_game.rpd.new_game()).say("Hello.")
        index_text = get_last_input(model).partition("<kb-context>")[2].partition("</kb-context>")[0]
        sizes.append(len(f"<kb-context>{index_text}</kb-context>".encode()))
        assert sizes[-1] <= budget
        assert "Read vault/CONTRACT.md" in index_text
        assert ("Inner/" in index_text) == (budget > 800)
    assert sizes == sorted(set(sizes), reverse=True)


async def test_an_assistant_sees_nothing_of_the_vault(vault_game, rpd, model):
    assistant = await rpd.new_game("assistant")
    assert "file_not_found" in await play_tool_call(assistant, model, "read", path="vault/People/Odo.md")
    assert "kb-context" not in get_prompt_text(model.requests[-1])
    assert (await assistant.call_tool("search", query="ferryman"))["matches"] == []


async def test_detaching_disables_the_tools_notifies_the_dm_and_keeps_the_settings(vault_game, rpd, model):
    await configure_vault(vault_game, drafts="inbox")
    await vault_game.say("Hello.")
    assert {"kb_status", "kb_check"} <= get_tool_names(model)
    await rpd.request_json("DELETE", f"{vault_game.path}/vault")
    await vault_game.say("Again.")
    assert not {"kb_status", "kb_check"} & get_tool_names(model)
    assert "has been detached" in get_last_input(model)
    assert (await expect_api_error(vault_game.call_tool("kb_status"))).code == "no_vault"
    assert rpd.daemon.config.settings.vault.drafts == "inbox"


async def test_a_missing_vault_directory_is_reported_and_turns_still_complete(vault_game, vault_directory, model):
    vault_directory.rename(vault_directory.with_name("moved"))
    await vault_game.post("/vault/refresh")
    assert (await vault_game.say("Hello."))["status"] == "completed"
    assert "folder is not there" in get_last_input(model)
    assert "folder is not there" in (await vault_game.call_tool("search"))["notes"][0]


async def test_only_a_valid_vault_directory_can_be_attached(vault_directory, game, rpd, home):
    paths = {vault_directory / "none": "vault_not_found", home.parent: "vault_holds_home", "notes": "invalid_request"}
    for path, code in paths.items():
        assert (await expect_api_error(rpd.request_json("PUT", f"{game.path}/vault", {"path": str(path)}))).code == code
    await rpd.request_json("PUT", f"{game.path}/vault", {"path": f' "{vault_directory}" ', "check": "echo"})
    await rpd.restart()
    assert rpd.daemon.config.settings.vault.model_dump(exclude_defaults=True) == {"path": vault_directory}


@pytest.mark.parametrize("drafts", [".", "./", "..", "", " ", "/", "/notes", "C:/notes", "a/..", ".git"])
def test_the_drafts_directory_must_be_inside_the_vault(drafts):
    with pytest.raises(Invalid, match=r"vault\.drafts"):
        validate_settings({"vault": {"drafts": drafts}})


def test_the_contract_cannot_be_a_draft():
    with pytest.raises(Invalid, match="outside the drafts directory"):
        validate_settings({"vault": {"contract": "Drafts/rules.md"}})


async def test_the_check_lists_broken_links_and_runs_the_owners_command_without_keys(vault_game, model, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-private")
    code = "import os, sys; print(os.getcwd(), os.getenv('SOME_API_KEY'), sys.argv[1]); exit(3)"
    await configure_vault(vault_game, check=[sys.executable, "-c", code, "$HOME"])
    result_text = await play_tool_call(vault_game, model, "kb_check")
    assert "The owner's check: failed." in result_text
    assert "Salt Coast None $HOME" in result_text
    assert "vault/Places/Coast/Ford.md, line 2: [[Maud]]: no such note or file" in result_text


async def test_a_check_that_hangs_floods_or_cannot_start_is_reported(vault_game):
    commands = {
        "timed_out": ([sys.executable, "-c", "import time; time.sleep(100)"], 0.2),
        "not_started": ("no-such-checker --all", 30),
        "passed": ([sys.executable, "-c", "print('x' * 10**6)"], 30),
    }
    for outcome, (command, timeout_seconds) in commands.items():
        await configure_vault(vault_game, check=command, check_seconds=timeout_seconds)
        command_result = (await vault_game.call_tool("kb_check"))["command"]
        assert command_result["outcome"] == outcome
    assert command_result["output"] == "x" * 3_000 + " […]"


async def test_the_terminal_has_the_four_commands(vault_game, model):
    await play_tool_call(vault_game, model, "read", path="vault/CONTRACT.md")
    output = await run_cli("play", vault_game.id, input_text="/kb\n/kb CHECK\n/kb dance\n/kb forget\n/kb refresh\n")
    assert all(text in output for text in ("has read the contract", "[[Maud]]", "one of: status, check"))
    assert output.count("has yet to read the contract") == 2
