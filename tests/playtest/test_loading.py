import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rpd.errors import Invalid
from rpd.playtest.loading import CONDUCT_DIRECTORY, build_json_schema, find_scripts, load_script, parse_script
from rpd.playtest.recorder import dump_yaml
from rpd.playtest.script import ScriptResponse, ScriptSetup, ScriptStep
from rpd.playtest.yaml_file import read_yaml

ROOT = Path(__file__).parents[2]
WIDE_ALIAS_YAML = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
DEEP_ALIAS_YAML = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("turns:\n- say: a\n  expcet: {}", ":3: There is no field 'expcet'. Did you mean 'expect'?"),
        ("turns:\n- say: a\n  model:\n  - x\n  - txt: y", ":5: There is no field 'txt'"),
        ("turns:\n- say: a\n  expect:\n    state:\n      locaton: x", ":5: There is no field 'locaton'"),
        ("turns:\n- say: a\n  say: b", ":3: 'say' is given twice"),
        ("turns:\n- say: a\n  rewind: 1", ":2: turns: A step does one thing"),
        ("turns:\n- say: a\n  expect: {request: '/(?<=a)/'}", "RE2"),
        ("turns:\n- say: He said: no", ":2: This is not YAML"),
        ("turns:\n- say: !!python/name:os.getcwd x", ":2: Tags are not supported"),
        ("```yaml\nturns: []\n```", "Remove the lines of ```"),
        ("name:\xa0x\nturns: []", "no-break space"),
        ("turns: &a [*a]", ":1: No &a"),
        ("turns:\n- say: \x00", ":2: Remove the control character"),
        ("", ":1: A script has `turns:`"),
        pytest.param("[" * 100, "nested more than", id="deep"),
        pytest.param(WIDE_ALIAS_YAML, "too large", id="wide aliases"),
        pytest.param(DEEP_ALIAS_YAML, "nested more than", id="deep aliases"),
    ],
)
def test_a_parse_error_names_the_file_the_line_and_the_cause(text, expected_message):
    with pytest.raises(Invalid, match=r"^game\.yaml:\d+: ") as exc_info:
        parse_script(Path("game.yaml"), text)
    assert expected_message in exc_info.value.message


@pytest.mark.parametrize("scalar", ["no", "12:30", "007", "2030-01-01", "3", "1.50", "True"])
def test_message_scalars_are_not_type_coerced(scalar):
    (step,) = parse_script(Path("x"), f"turns:\n- say: {scalar}\n  model: {scalar}").script.turns
    assert step.say[0].text == step.model[0].text == scalar


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    original_path = ROOT / "playtests" / "悦来客栈.playtest.yaml"
    (tmp_path / "saved.yaml").write_text(original_path.read_text("utf-8"), encoding, newline="\r\n")
    assert load_script(tmp_path / "saved.yaml").script == load_script(original_path).script


STRINGS = st.text() | st.sampled_from(["tRue", "no", "1.0", "-0", "~", "a\n b\n", "a\x85b"])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**15), 10**15) | STRINGS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@given(DATA)
def test_recorded_yaml_round_trips(data):
    assert read_yaml("x", dump_yaml(data)).value == data


@given(st.lists(st.sampled_from([*"[]{}:,-&*!|>'\"#?\n \ta", "turns", "say: ", "model: ", "<<: "])).map("".join))
def test_any_text_parses_or_raises_invalid(text):
    with suppress(Invalid):
        assert parse_script(Path("x"), text).script.turns


def test_the_published_schema_is_current():
    published = (ROOT / "docs" / "playtest.schema.json").read_text("utf-8")
    assert published == build_json_schema(), "Run: rpd playtest --schema > docs/playtest.schema.json"


def test_the_schema_accepts_the_examples_and_rejects_a_misspelt_field():
    validator = jsonschema.Draft202012Validator(json.loads(build_json_schema()))
    for path in find_scripts([ROOT / "playtests", CONDUCT_DIRECTORY]):
        validator.validate(yaml.safe_load(path.read_bytes()))
    assert not validator.is_valid({"turns": [{"say": "a", "expcet": {}}]})


def test_the_manual_names_every_field():
    manual = (ROOT / "docs" / "playtests.md").read_text("utf-8")
    names = [
        field.alias or name
        for model_class in (ScriptSetup, ScriptStep, ScriptResponse)
        for name, field in model_class.model_fields.items()
    ]
    assert [name for name in names if f"`{name}" not in manual] == []
