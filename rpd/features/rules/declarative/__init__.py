"""The interpreter of TOML rulesets. It names no game system."""
