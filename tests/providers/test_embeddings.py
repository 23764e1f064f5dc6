from contextlib import aclosing

import pytest
from aiohttp import web

from rpd.errors import Invalid, RpdError
from rpd.providers.embeddings import open_embedder
from rpd.providers.endpoint import ModelEndpoint
from tests.support.recall import EmbeddingServer, compute_embedding


async def embed_texts(server, texts, key=None):
    async with aclosing(open_embedder(ModelEndpoint("small", server.url, key))) as embedder:
        return await embedder.embed(texts)


async def test_vectors_are_returned_in_input_order():
    async with EmbeddingServer() as server:
        assert await embed_texts(server, ["ship", "gold"], "sk-1") == [
            compute_embedding("ship"),
            compute_embedding("gold"),
        ]
    assert server.requests == [{"model": "small", "input": ["ship", "gold"]}]
    assert server.headers[0]["Authorization"] == "Bearer sk-1"


async def test_url_credentials_are_sent_as_basic_auth():
    async with EmbeddingServer() as server:
        url = server.url.replace("//", "//me:pw@")
        async with aclosing(open_embedder(ModelEndpoint("small", url))) as embedder:
            await embedder.embed(["ship"])
    assert server.headers[0]["Authorization"] == "Basic bWU6cHc="


async def test_a_key_from_the_environment_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    async with EmbeddingServer() as server:
        await embed_texts(server, ["ship"])
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize(
    ("status", "body", "expected_message"),
    [
        (401, "Bad key sk-1", "Check the API key"),
        (404, "", "model's name"),
        (200, "<html>", "one vector for each text"),
        (200, '{"data": []}', "one vector for each text"),
        (200, '{"data": [{"embedding": [NaN]}]}', "one vector for each text"),
    ],
)
async def test_an_invalid_response_raises_an_actionable_error_without_the_key(status, body, expected_message):
    async with EmbeddingServer() as server:
        server.answer = lambda: web.Response(status=status, text=body)
        with pytest.raises(RpdError, match=expected_message) as exc_info:
            await embed_texts(server, ["ship"], "sk-1")
    assert "sk-1" not in exc_info.value.message


def test_a_provider_without_embeddings_is_rejected():
    with pytest.raises(Invalid, match="openai, google, openrouter"):
        open_embedder(ModelEndpoint("anthropic:claude", api_key="key"))
