from datetime import UTC, datetime

import pytest

from rpd.errors import Invalid
from rpd.game.macros import CLOCK_MACROS, expand_clock_macros, expand_macros, list_clock_macros, parse_macro_name

NOW = datetime(2031, 3, 9, 14, 5, 7, tzinfo=UTC)


def test_macros_ignore_case_and_padding():
    assert expand_macros("{{User}}, <USER>, {{ 城市 }}", {"user": "Kira", "城市": "长安"}) == "Kira, Kira, 长安"


def test_unknown_macros_stay_as_written():
    text = "{{Ship}} {{random:a,b}} <b>{{}}"
    assert expand_clock_macros(expand_macros(text, {}), NOW) == text


def test_a_value_is_text_and_is_not_expanded_again():
    assert expand_macros("{{a}}", {"a": r"\1 {{a}} {{user}}"}) == r"\1 {{a}} {{user}}"


def test_the_user_macro_has_a_default():
    assert expand_macros("{{user}}", {}) == "Player"


def test_every_clock_macro_has_a_value():
    assert {name: expand_clock_macros("{{" + name + "}}", NOW) for name in CLOCK_MACROS} == {
        "time": "14:05",
        "date": "2031-03-09",
        "datetime": "2031-03-09 14:05",
        "weekday": "Sunday",
        "isotime": "2031-03-09T14:05:07+00:00",
        "localtime": "Sunday 2031-03-09 14:05 UTC",
        "timezone": "UTC",
    }


def test_a_fixed_value_overrides_a_clock_macro():
    text = expand_macros("{{date}} {{time}}", {"date": "Midwinter"})
    assert (text, list_clock_macros(text)) == ("Midwinter {{time}}", ["time"])


def test_a_macro_name_may_have_braces_but_must_be_expandable():
    assert parse_macro_name(" {{ Ship }}") == "ship"
    with pytest.raises(Invalid):
        parse_macro_name("my ship")
