"""The composition root: builds a daemon from its settings, extensions and cluster."""
