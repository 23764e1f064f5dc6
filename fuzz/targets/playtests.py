"""Fuzz parsing and validation of playtest YAML."""

from pathlib import Path

from rpd.playtest.loading import CONDUCT_DIRECTORY, find_scripts, parse_script
from rpd.playtest.script import PlaytestScript

_MODELS = [PlaytestScript.model_json_schema(), *PlaytestScript.model_json_schema()["$defs"].values()]
WORDS = " ".join([*{f"{name}:" for model in _MODELS for name in model.get("properties", {})}, "&a *a <<: |"])


def build_seeds():
    return [path.read_bytes() for path in find_scripts([CONDUCT_DIRECTORY, Path(__file__).parents[2] / "playtests"])]


def feed(data):
    parse_script(Path("fuzz.playtest.yaml"), data.decode(errors="replace"))
