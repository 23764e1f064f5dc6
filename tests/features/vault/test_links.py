import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.features.vault.links import check_links
from rpd.features.vault.notes import VaultNote
from tests.support.vault import build_vault_directory, write_files

TARGETS = {
    "People/Odo.md": "---\naliases: [Ferryman]\n---\n# Odo\n## Debts: old & new\nHe owes. ^debt\n```\n# Code\n```",
    "Places/Café v1.2.md": "Menu\n====",
    "Places/map.png": "\0",
    "Scenes/Odo.md": "# Scene",
    "人物/掌柜.md": "# 来历",
}


def find_broken_links(tmp_path, text):
    root = write_files(tmp_path / "notes", TARGETS | {"Places/Ford.md": text})
    return [(link.line, link.problem, link.note) for link in check_links(build_vault_directory(root)).broken_links]


@pytest.mark.parametrize(
    "text",
    [
        "[[odo]] [[ODO.md]] [[People/Odo|the ferryman]] [[/People/Odo]] [[../Scenes/Odo#Scene]] [[ Odo ]]",
        "[[Odo#debts old & new]] [[Odo#Odo#Debts: old & new]] [[Odo#^debt]] [[Odo#]]",
        "![[map.png|300]] ![[Places/MAP.png#page=2]] ![[Odo#Odo]] [[./map.png]]",
        "[[Cafe\u0301 v1.2#Menu]] [[掌柜#来历]]",
        "# Here\n[[#here]]",
        "| a |\n|---|\n| [[Odo\\|him]] |",
        "`[[No]]` ``a ` [[No]]\nb`` \\[[No]]",
        "```\n[[No]]\n```\n\n    [[No]]\n\n> ~~~\n> [[No]]\n> ~~~",
    ],
)
def test_links_that_resolve_and_code_are_not_reported(tmp_path, text):
    assert find_broken_links(tmp_path, text) == []


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_broken_link_has_its_line_and_its_reason(tmp_path, start, newline):
    lines = ["---", 'near: "[[Mill]]"', "---", "", "One ` tick, [[map]]", "[[Odo#Code]]", "- a"]
    lines += ["    - [[Odo#^loan]]", "", "[[ferryman]] [[ple/Odo]]"]
    assert find_broken_links(tmp_path, start + newline.join(lines)) == [
        (2, "no_note", ""),
        (5, "no_note", ""),
        (6, "no_heading", ""),
        (8, "no_block", ""),
        (10, "alias", "People/Odo.md"),
        (10, "no_note", ""),
    ]


def test_a_note_that_is_not_text_is_named(tmp_path):
    report = check_links(build_vault_directory(write_files(tmp_path / "notes", {"a.md": "[[b]]", "b.md": "\0"})))
    assert report.broken_links == []
    assert "b.md is not UTF-8" in report.skip_reasons[0]


@given(st.lists(st.sampled_from(["[[", "]]", "a", "`", "```", "\n", "---\n", "# ", "|", "aliases: ", "["])))
def test_link_line_numbers_are_correct_for_any_text(pieces):
    note, lines = VaultNote.from_markdown(text := "".join(pieces)), text.split("\n")
    assert all("[[" in lines[link.line - 1] for link in note.links)
    assert all(isinstance(alias, str) for alias in note.parse_aliases())
