"""The 5e ruleset (SRD 5.1)."""
