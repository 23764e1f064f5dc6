import pytest

from rpd.errors import RpdError
from rpd.game.tables import MAX_ENTRIES, RandomTable, RawTableRow, build_table
from tests.support.scripted_random import ScriptedRandom


@pytest.mark.parametrize(
    ("rows", "dice", "expected_dice", "ranges"),
    [
        (["Rain", "Sun", "Fog"], None, "1d3", ["1", "2", "3"]),
        (["1-3: Rain", "Sun", "５～６：Fog"], None, "1d6", ["1-3", "4", "5-6"]),
        (["4-6: Sun", "1 to 3: Rain"], None, "1d6", ["1-3", "4-6"]),
        (["01–95: Rain", "96-00: Sun"], "d%", "d%", ["1-95", "96-100"]),
        (["01-99: Rain", "00: Sun"], None, "1d100", ["1-99", "100"]),
        (["Rain", "Sun", "Fog"], "2d2", "2d2", ["2", "3", "4"]),
        (["a", "b", "c", "d"], "d2*10+d2", "d2*10+d2", ["11", "12", "21", "22"]),
        (["6-: Miss", "7-9: Cost", "10+: Hit"], "2d6", "2d6", ["2-6", "7-9", "10-12"]),
        (["-4--1: Ill", "0: Calm", "+1 or more: Good"], "4dF", "4dF", ["-4 to -1", "0", "1-4"]),
        ([RawTableRow("Rain", "1-5"), RawTableRow("Sun", "6")], None, "1d6", ["1-5", "6"]),
    ],
)
def test_entries_get_their_ranges(rows, dice, expected_dice, ranges):
    table = build_table("Weather", rows, dice)
    assert (table.dice, [entry.range for entry in table.entries]) == (expected_dice, ranges)


def test_numbers_in_an_entry_are_not_taken_for_its_range():
    texts = ["2-3 goblins", "12:30, the bell rings", "Trap: a pit"]
    assert [entry.text for entry in build_table("Events", texts).entries] == texts


@pytest.mark.parametrize(
    ("rows", "dice", "expected_message"),
    [
        (["1-2: Rain", "6: Sun"], "d8", "gap: no entry for 3-5, 7-8, which d8 can roll"),
        (["2-12: Rain"], None, "no entry for 1, which 1d12 can roll"),
        (["1-4: Rain", "3-6: Sun"], None, "overlap at 3-4, between '1-4: Rain' and '3-6: Sun'"),
        (["1-6: Rain", "7-12: Sun"], "2d6", "'1-6: Rain', out of reach of 2d6 (2-12)"),
        (["Rain", "Sun", "Fog"], "d2", "'3: Fog', out of reach of d2"),
        (["2: Rain", "3: Sun", "4: Fog"], "d2*2", "'3: Sun', out of reach"),
        (["6-1: Rain"], None, "low to high"),
        ([RawTableRow("Rain", "often")], None, "the range 'often'"),
        (["1-5: Rain", "6+: Sun"], None, "must name its dice"),
        (["Rain", " "], None, "text in entry 2"),
        ([], None, "no entries"),
        (["Rain"] * (MAX_ENTRIES + 1), None, "over 10,000 entries"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_name_and_cause(rows, dice, expected_message):
    with pytest.raises(RpdError) as exc_info:
        build_table("Weather", rows, dice)
    assert exc_info.value.message.startswith("Table 'Weather' ")
    assert expected_message in exc_info.value.message


def test_a_stored_table_rolls_the_entry_that_holds_the_total():
    stored = build_table("Weather", ["1-3: Rain", "Fog", "5-6: Sun"]).model_dump(mode="json")
    rolls = [RandomTable.model_validate(stored).roll_entry(ScriptedRandom(face)) for face in range(1, 7)]
    assert [roll["result"] for roll in rolls] == ["Rain", "Rain", "Rain", "Fog", "Sun", "Sun"]
    assert rolls[3]["text"] == "1d6 [4] = 4: Fog"
