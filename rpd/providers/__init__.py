"""Model providers that serve the loop's requests."""
