"""The OpenAPI document, generated from route annotations and tool argument models."""
