import re
from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from rpd.providers.errors import PROVIDER_ERRORS
from rpd.web.assets import ASSETS, WebAssets
from rpd.web.i18n import (
    LANGUAGES,
    LOCALES_DIRECTORY,
    Translator,
    get_request_translator,
    load_translator,
    read_messages,
)

SOURCE_DIRECTORY = LOCALES_DIRECTORY.parents[1]
FEATURE_ASSETS = tuple(
    WebAssets(f"rpd.features.{path.parent.name}") for path in SOURCE_DIRECTORY.glob("features/*/locales")
)
MESSAGE_KEY_PATTERN = re.compile(r"""(?<![\w.])t\(\s*["']([\w.]+)["']\s*[,)]""")


def read_message_parameters(language):
    """Return each message's parameter names, except `count`, which a language without plurals may omit."""
    return {
        key: set(re.findall(r"\{(\w+)\}", str(text))) - {"count"}
        for key, text in read_messages(language, FEATURE_ASSETS)
        if not key.startswith("terms.")
    }


@pytest.mark.parametrize("language", LANGUAGES.keys() - {"en"})
def test_every_language_has_the_same_messages_with_the_same_parameters(language):
    assert read_message_parameters(language) == read_message_parameters("en")


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_message_is_defined_twice(language):
    counts = Counter(key for key, _ in read_messages(language, FEATURE_ASSETS))
    assert [key for key, count in counts.items() if count > 1] == []


def test_every_message_in_use_exists():
    sources = [path for path in SOURCE_DIRECTORY.rglob("*") if path.suffix in (".html", ".js", ".py")]
    used_keys = {key for path in sources for key in MESSAGE_KEY_PATTERN.findall(path.read_text("utf-8"))}
    assert "login.title" in used_keys
    assert used_keys - load_translator("en", FEATURE_ASSETS).messages.keys() == set()


async def test_each_feature_registers_a_locale_for_every_language(rpd):
    for package in FEATURE_ASSETS:
        assert package in rpd.daemon.services.registry.list_extensions(WebAssets)
        assert {path.stem for path in (package.directory / "locales").iterdir()} == LANGUAGES.keys(), package


def test_a_count_chooses_the_plural_form():
    t = Translator("en", {"turns": {"one": "{count} turn", "other": "{count} turns"}})
    assert [t("turns", count=count) for count in (0, 1, 1200)] == ["0 turns", "1 turn", "1,200 turns"]


def test_an_error_keeps_the_server_message_unless_its_code_has_a_translation():
    t = load_translator("zh")
    assert t.translate_error("session_not_found", "No such session.").startswith("找不到")
    assert t.translate_error("unheard_of", "Try {this}.") == "Try {this}."


@pytest.mark.parametrize(
    ("headers", "language"),
    [
        ({}, "en"),
        ({"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}, "zh"),
        ({"Accept-Language": "fr-FR, ZH-tw;q=0.5"}, "zh"),
        ({"Accept-Language": "zh-CN", "Cookie": "rpd_language=en"}, "en"),
        ({"Accept-Language": "zh-CN", "Cookie": "rpd_language=klingon"}, "zh"),
    ],
)
def test_the_language_follows_the_browser_unless_one_was_chosen(headers, language):
    app = web.Application()
    app[ASSETS] = ()
    assert get_request_translator(make_mocked_request("GET", "/", headers, app=app)).language == language


def test_every_provider_error_code_is_translated():
    assert {f"errors.{code}" for code in PROVIDER_ERRORS} <= load_translator("zh").messages.keys()


async def test_every_tool_of_the_built_in_presets_has_a_name(rpd):
    presets = (await rpd.request_json("GET", "/api/presets"))["presets"]
    keys = {f"tool_names.{tool}" for preset in presets for tool in preset["tools"]}
    assert keys - load_translator("en", FEATURE_ASSETS).messages.keys() == set()


def test_every_translated_error_code_occurs_in_the_source():
    sources = [path for path in SOURCE_DIRECTORY.rglob("*") if path.suffix in (".js", ".py")]
    words = {word for path in sources for word in re.findall(r"\w+", path.read_text("utf-8"))}
    http_codes = {"not_found", "request_entity_too_large"}
    translated_codes = {
        key.split("errors.")[1] for key in load_translator("en", FEATURE_ASSETS).messages if "errors." in key
    }
    assert translated_codes - words - http_codes == set()
