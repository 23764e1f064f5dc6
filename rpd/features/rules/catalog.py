"""Finds rulesets by name: `5e`, the shipped TOML files and the owner's TOML files."""

from contextlib import suppress
from pathlib import Path

from rpd.errors import Invalid
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.ruleset import Ruleset
from rpd.sessions.rules_provider import RulesetSummary
lazy from rpd.features.rules.declarative.loader import load_ruleset
lazy from rpd.features.rules.dnd5e.ruleset import load_ruleset as load_dnd5e

SHIPPED_DIRECTORY = Path(__file__).parent / "declarative" / "shipped"
DND5E_NAME = "5e"

_DND5E_SUMMARIES = {
    "en": RulesetSummary(
        DND5E_NAME, "Fifth edition", "Heroic fantasy with the classes, spells and monsters of SRD 5.1."
    ),
    "zh": RulesetSummary(DND5E_NAME, "第五版", "英雄奇幻，使用 SRD 5.1 的职业、法术和怪物。"),
}


class RulesetCatalog:
    """Every method reads `directory`, so it blocks, and an edited file takes effect on the next call."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def get_ruleset(self, name: str) -> Ruleset:
        """Raise `IllegalAction` with the code `unknown_ruleset`, or `invalid_ruleset` for a malformed file."""
        paths = self._find_files()
        name = match_name(name, [DND5E_NAME, *paths], "ruleset")
        return load_dnd5e() if name == DND5E_NAME else load_ruleset(paths[name])

    def list_rulesets(self, language: str = "en") -> list[RulesetSummary]:
        """Return the usable rulesets. A malformed file is omitted, and `get_ruleset` reports its error."""
        summaries = [_DND5E_SUMMARIES.get(language, _DND5E_SUMMARIES["en"])]
        for name, path in self._find_files().items():
            with suppress(Invalid):
                definition = load_ruleset(path).definition
                title, description = (
                    definition.translate_text(text).get(language, text)
                    for text in (definition.title, definition.description)
                )
                summaries.append(RulesetSummary(name, title, description))
        return summaries

    def _find_files(self) -> dict[str, Path]:
        """Return the files by ruleset name. An owner's file replaces a shipped file of the same name."""
        return {
            path.stem.lower(): path
            for directory in (SHIPPED_DIRECTORY, self._directory)
            for path in sorted(directory.glob("[!.]*.toml", case_sensitive=False))
            if path.stem.lower() != DND5E_NAME
        }
