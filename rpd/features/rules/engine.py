"""Runs the pure engine on a session's records. Loading a ruleset and its data blocks, so callers use a thread."""

import asyncio
from collections.abc import Callable, Sequence

from rpd.errors import Invalid
from rpd.features.rules.core.storage import COLLECTIONS, StoredRecords, load_state
from rpd.game.setting import RULESET, SETTING
from rpd.loop.log import SessionLog
from rpd.loop.records import Records
from rpd.sessions.services import Services
from rpd.tools.dice_sequence import DiceSequence
lazy from rpd.features.rules.catalog import RulesetCatalog
lazy from rpd.features.rules.core.dice import Dice
lazy from rpd.features.rules.core.resolver import Resolution, run_transaction
lazy from rpd.features.rules.core.ruleset import Ruleset
lazy from rpd.features.rules.core.state import GameState, ReactionPending

RULESETS_DIRECTORY = "rulesets"

type Operation = Callable[[GameState], object]
type FindAnswer = Callable[[int, ReactionPending], bool | None]
"""Takes the index of a reaction prompt in its batch, and the prompt. Returns None if it has no answer yet."""


def has_ruleset(log: SessionLog) -> bool:
    return RULESET in log.state.records[SETTING]


def require_ruleset_name(records: Records) -> str:
    if name := records[SETTING].get(RULESET):
        return str(name)
    raise Invalid("no_ruleset", "This campaign is free-form. Set ruleset with rp_session first.")


def select_rules_records(records: Records) -> StoredRecords:
    return {name: records[name] for name in COLLECTIONS}


class RulesEngine:
    """Obtain it with `services.get_singleton`."""

    def __init__(self, services: Services) -> None:
        self._directory = services.config.settings.home / RULESETS_DIRECTORY

    @property
    def catalog(self) -> RulesetCatalog:
        return RulesetCatalog(self._directory)

    def load_ruleset(self, records: Records) -> Ruleset:
        """This blocks."""
        return self.catalog.get_ruleset(require_ruleset_name(records))

    def load_state(self, records: Records, randbelow: Callable[[int], int] = lambda _sides: 0) -> GameState:
        """Return a working copy whose changes are never stored. This blocks."""
        return load_state(self.load_ruleset(records), select_rules_records(records), Dice(randbelow))

    async def read_state[T](self, records: Records, read: Callable[[GameState], T]) -> T:
        return await asyncio.to_thread(lambda: read(self.load_state(records)))

    def resolve_operation(
        self, records: Records, dice: DiceSequence, operation: Operation, find_answer: FindAnswer
    ) -> Resolution:
        """Replay `operation` with identical dice until it completes or a prompt has no answer. This blocks."""
        ruleset, stored = self.load_ruleset(records), select_rules_records(records)
        answers: Sequence[bool] = ()
        while True:
            resolution = run_transaction(ruleset, stored, dice.create_generator().randbelow, operation, answers)
            if not resolution.pending_reaction:
                return resolution
            if (answer := find_answer(len(answers), resolution.pending_reaction)) is None:
                return resolution
            answers = (*answers, answer)
