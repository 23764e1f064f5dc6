"""Each group defines `run_benchmark(bench)`, `BASE_SIZE`, and a docstring that says what the size counts.

A group whose cost does not depend on the text sets `LANGUAGES` to a subset.
"""

from importlib import import_module

NAMES = (
    *("turns", "imports", "campaign", "library", "assets", "map", "vault", "playtest", "combat"),
    *("cache", "throughput", "streams", "sessions", "tables", "start", "rules"),
)
GROUPS = {name: import_module(f"{__name__}.{name}") for name in NAMES}
