"""The HTTP client, terminal output and file output that core and feature commands share."""
