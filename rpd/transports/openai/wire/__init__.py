"""The OpenAI wire format for chat requests, responses and errors."""
