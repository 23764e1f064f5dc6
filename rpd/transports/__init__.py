"""Protocols other than the core HTTP API. Each package registers itself through `provide(services)`."""
