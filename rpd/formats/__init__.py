"""Readers and writers for third-party file formats and for rpd's session bundles."""
