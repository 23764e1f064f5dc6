"""Search over earlier messages. The log imports `index`, and `search` imports the log."""
