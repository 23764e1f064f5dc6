"""Prometheus metrics. No label contains story text or a session id."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

TURN_SECONDS_BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)


class Metrics:
    """Each daemon has its own registry, because one process may run several daemons."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.turns = Counter("rpd_turns", "Turns that have ended.", ["status"], registry=registry)
        self.turn_seconds = Histogram(
            "rpd_turn_seconds", "From a turn's start to its end.", buckets=TURN_SECONDS_BUCKETS, registry=registry
        )
        self.turns_running = Gauge("rpd_turns_running", "Turns under way.", registry=registry)
        self.sessions = Gauge("rpd_sessions_in_memory", "Sessions in this node's memory.", registry=registry)
        self.tool_calls = Counter("rpd_tool_calls", "The model's calls.", ["tool", "outcome"], registry=registry)
        self.tokens = Counter("rpd_tokens", "Tokens of turns. Input includes cached.", ["kind"], registry=registry)
        self.responses = Counter(
            "rpd_http_responses", "By the route's pattern.", ["method", "route", "status"], registry=registry
        )
