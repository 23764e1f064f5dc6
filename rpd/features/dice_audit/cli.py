"""`rpd verify`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

lazy from rpd.client.files import translate_file_errors
lazy from rpd.client.screen import escape_control_characters
lazy from rpd.features.dice_audit.audit import DiceAudit
lazy from rpd.features.dice_audit.files import audit_file
lazy from rpd.features.dice_audit.secret_index import hash_secret

commands = typer.Typer()

BRANCH_REASON_LABELS = {
    "rewind": "Rewinds",
    "regenerate": "Regenerates",
    "edit": "Edited messages",
    "switch": "Switches",
}


@commands.command("verify")
def verify_rolls(
    file: Annotated[Path, typer.Argument(help="A session's bundle, or its file of rolls.")],
    hashes: Annotated[
        list[str] | None, typer.Option("--hash", help="A hash that the table saw. Repeat it for several.")
    ] = None,
) -> None:
    """Make every roll in an export again from its dice secrets. Needs no daemon and no home."""
    with translate_file_errors(), file.open("rb") as content:
        audit, visible_rolls = audit_file(content)
    turns_by_hash = {hash_secret(secret): audit.turns_by_secret[secret] for secret in audit.secret_index.secrets}
    for digest, turns in turns_by_hash.items():
        print(f"Secret {digest}  {_format_turn_range(turns)}")
    print(*_format_counts(audit), sep="\n")
    if visible_rolls:
        print(f"Left out until their secret is revealed: {visible_rolls.unrevealed:,}")
        print("This file holds only rolls that players saw, so it cannot show that none is missing.")
    problems = [f"Turn {turn}: {problem}." for turn, problem in audit.problems]
    unknown_hashes = [raw_hash for raw_hash in hashes or () if raw_hash.strip().lower() not in turns_by_hash]
    problems += [f"No secret in this file has the hash {raw_hash}. Give all 64 digits." for raw_hash in unknown_hashes]
    print(escape_control_characters("\n".join([*problems, "REJECTED" if problems else _format_verdict(audit)])))
    if problems:
        raise typer.Exit(1)


def _format_counts(audit: DiceAudit) -> Iterator[str]:
    yield f"Seeded rolls: {audit.seeded_count:,}"
    yield from (f"{label}: {audit.branch_counts[reason]:,}" for reason, label in BRANCH_REASON_LABELS.items())
    yield from (
        f"Not checked, as {reason}: {_format_turn_range(turns)}" for reason, turns in audit.unchecked_turns.items()
    )


def _format_verdict(audit: DiceAudit) -> str:
    total = audit.verified_count + sum(map(len, audit.unchecked_turns.values()))
    return (
        f"Verified {audit.verified_count:,} of {_format_roll_count(total)}." if total else "There is no roll to verify."
    )


def _format_turn_range(turns: Sequence[int]) -> str:
    if not turns:
        return "no rolls"
    first, last = min(turns), max(turns)
    return f"{_format_roll_count(len(turns))} in " + (f"turn {first}" if first == last else f"turns {first} to {last}")


def _format_roll_count(count: int) -> str:
    return f"{count:,} roll{'s' * (count != 1)}"
