"""Byte size units and formatting."""

MEGABYTE = 2**20


def format_megabytes(byte_count: int) -> str:
    return f"{byte_count // MEGABYTE:,} MB"
