"""The token usage and cost of each model request, by session. A rewind does not remove rows."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from rpd.store.tables import spending

_INSERT = spending.insert()
_SELECT_TOTALS = select(
    func.count(),
    *(func.coalesce(func.sum(spending.c[f"{kind}_tokens"]), 0) for kind in ("input", "cached", "output")),
    func.sum(spending.c.cost),
)


@dataclass(frozen=True)
class UsageTotals:
    requests: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None

    @property
    def cache_hit_rate(self) -> float:
        return self.cached_tokens / self.input_tokens if self.input_tokens else 0.0


def record_usage(connection: Connection, /, session_id: str, turn: int, model: str, **usage: Any) -> None:
    connection.execute(_INSERT, {"session": session_id, "turn": turn, "model": model, **usage})


def read_session_totals(connection: Connection, session_id: str) -> UsageTotals:
    sums: tuple[Any, ...] = tuple(connection.execute(_SELECT_TOTALS.where(spending.c.session == session_id)).one())
    return UsageTotals(*sums)


def read_totals_by_turn(connection: Connection, session_id: str, *, before: int, last: int) -> dict[int, UsageTotals]:
    rows = connection.execute(
        _SELECT_TOTALS.add_columns(spending.c.turn)
        .where(spending.c.session == session_id, spending.c.turn < before)
        .group_by(spending.c.turn)
        .order_by(spending.c.turn.desc())
        .limit(last)
    )
    return {row[-1]: UsageTotals(*row[:-1]) for row in reversed(rows.all())}
