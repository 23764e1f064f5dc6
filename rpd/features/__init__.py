"""Optional capabilities. Each package registers itself through `provide(services)`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType


def import_feature_modules(module_name: str) -> list[ModuleType]:
    """Import `rpd.features.*.module_name` from each feature that has it, for callers that have no daemon."""
    paths = sorted(Path(__file__).parent.glob(f"*/{module_name}.py"))
    return [import_module(f"{__name__}.{path.parent.name}.{module_name}") for path in paths]
