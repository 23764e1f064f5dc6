"""Each module defines `build_seeds()`, `feed(data)` and its dictionary `WORDS`, and does not import atheris.

`feed` may raise `RpdError`. Any other exception is a finding.
"""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
