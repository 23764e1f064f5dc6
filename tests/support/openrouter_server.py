"""A loopback OpenRouter mock that behaves like Claude for every model: it caches only with `cache_control`, and signs
reasoning.
"""

from dataclasses import replace

from tests.support.model_server import ModelServer
from tests.support.scripted_server import split_chunks

REQUEST_COST = 0.0125
REASONING_DETAIL = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}


class OpenRouterServer(ModelServer):
    def has_reasoning(self, message, text):
        return message.get("reasoning_details") == [
            {**REASONING_DETAIL, "id": None, "text": text, "signature": "signed"}
        ]

    def build_reasoning_deltas(self, text):
        deltas = [
            {"reasoning": chunk, "reasoning_details": [{**REASONING_DETAIL, "text": chunk}]}
            for chunk in split_chunks(text)
        ]
        return [*deltas, {"reasoning_details": [{**REASONING_DETAIL, "signature": "signed"}]}]

    def build_usage(self, tokens):
        return {**super().build_usage(tokens), "cost": REQUEST_COST}

    def iter_events(self, parts, body, tokens):
        return super().iter_events(parts, body, tokens if "cache_control" in body else replace(tokens, cached=0))
