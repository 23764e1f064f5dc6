"""Formats game state changes as one-line summaries for the player."""

from rpd.game.results import StateChange
from rpd.game.state.rendering import format_bounds, format_value


def format_state_change(change: StateChange) -> str:
    what, whose, name, old, new = change["what"], change["whose"], change["name"], change["old"], change["new"]
    subject = f"{whose} {name or what}" if whose else name or what.capitalize()
    match what:
        case "item":
            quantity_delta = (new or 0) - (old or 0)
            quantity_suffix = f" ×{abs(quantity_delta)}" if abs(quantity_delta) > 1 else ""
            return f"{whose} {'gains' if quantity_delta > 0 else 'loses'} {name}{quantity_suffix}"
        case "present":
            return f"{whose} {'is here' if new else 'is no longer here'}"
        case "party":
            return f"{whose} {'joins' if new else 'leaves'} the party"
        case "clue":
            return f"{'Clue' if new else 'No longer a clue'}: {name}"
        case _ if new is None:
            return f"{subject}: cleared"
        case "counter":
            return f"{subject}: {'' if old is None else f'{old} → '}{new}{format_bounds(change['min'], change['max'])}"
    return f"{subject}: {format_value(new)}"
