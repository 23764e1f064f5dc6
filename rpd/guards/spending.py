"""Rejects a session's model requests once its cost reaches `spending_cap`."""

from collections.abc import Callable

from rpd.loop.hooks import Offer, Step, StepHook, StepRejected
from rpd.store import spending


def build_spending_cap_hook(get_cap: Callable[[], float | None]) -> StepHook:
    async def check_spending(step: Step) -> Offer:
        if cap := get_cap():
            total_cost = (await step.log.database.run_read(spending.read_session_totals, step.log.id)).cost or 0.0
            if total_cost >= cap:
                message = f"This session has spent ${total_cost:.2f} of its ${cap:.2f}. Raise spending_cap to continue."
                raise StepRejected("spending_cap", message)
        return Offer()

    return StepHook("spending-cap", check_spending, every_step=True)
