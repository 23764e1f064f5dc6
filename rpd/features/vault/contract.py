"""Track whether a session has read the vault's contract.

The receipt is a record in the log, so rewinding to before the read removes it along with the text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from rpd.features.vault.directory import VaultDirectory
from rpd.loop.log import SessionLog
from rpd.loop.records import Change
from rpd.sessions.collection import Collection, Count
from rpd.store.blobs import compute_digest

READ_RECEIPTS = "vault_contract"
RECEIPT_TTL = timedelta(days=7)

ContractStatus = Literal["missing", "unread", "read"]


@dataclass
class _ReadReceipt:
    version: str
    pages: Count
    read_at: dict[str, float]


RECEIPT_COLLECTION = Collection(READ_RECEIPTS, _ReadReceipt)


def mark_page_read(log: SessionLog, page: Mapping[str, Any], now: datetime) -> Change:
    """Record `page`, the value of a `read` call. The key is the session id, so a fork has no receipt."""
    version = page["version"]
    read_times = _get_page_read_times(log, version, now) | {str(page["page"]): now.timestamp()}
    return Change(READ_RECEIPTS, log.id, {"version": version, "pages": page["pages"], "read_at": read_times})


def get_contract_status(directory: VaultDirectory, log: SessionLog, now: datetime) -> ContractStatus:
    """Return "read" only if every page of the current contract was read within `RECEIPT_TTL`. Blocks."""
    if (contract := directory.read_contract()) is None:
        return "missing"
    receipt = log.state.records[READ_RECEIPTS].get(log.id)
    if not (receipt and compute_digest(contract).startswith(receipt["version"])):
        return "unread"
    return "read" if len(_get_page_read_times(log, receipt["version"], now)) == receipt["pages"] else "unread"


def _get_page_read_times(log: SessionLog, version: str, now: datetime) -> dict[str, float]:
    receipt = log.state.records[READ_RECEIPTS].get(log.id)
    read_times = receipt["read_at"] if receipt and receipt["version"] == version else {}
    return {page: timestamp for page, timestamp in read_times.items() if timestamp > (now - RECEIPT_TTL).timestamp()}
