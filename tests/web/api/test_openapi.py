import asyncio
import json
import re
from collections import Counter
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from jsonschema import Draft202012Validator
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.client import TOKEN
from tests.support.model_server import build_tool_call

SESSION_PATH = "/api/sessions/{session}"
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
# Generated input must never specify a model, URL, directory or output file, so this allowlist contains only operations
# that accept none of them.
FUZZED_TAGS = {
    "app",
    "operating",
    "sessions",
    "play",
    "timeline",
    "memory",
    "save_points",
    "exports",
    "lore_trial",
}
FUZZED_TOOLS = {"rp_random", "rp_state", "rp_character", "rp_lore", "rp_session", "rp_table", "map", "recall"}
GENERIC_TOOL_OPERATION_ID = "call_tool"


@pytest.fixture
async def document(rpd):
    return await rpd.request_json("GET", "/api/openapi.json")


def index_operations(document):
    return {(method, path): operation for path, item in document["paths"].items() for method, operation in item.items()}


def is_fuzzed(operation):
    name = operation["operationId"]
    return name.removeprefix("op_") in FUZZED_TOOLS or (
        operation["tags"][0] in FUZZED_TAGS and name != GENERIC_TOOL_OPERATION_ID
    )


async def test_the_document_is_valid_and_has_an_operation_for_each_tool(document, game):
    schemathesis.openapi.from_dict(document).validate()
    operations_by_route = index_operations(document)
    assert max(Counter(operation["operationId"] for operation in operations_by_route.values()).values()) == 1
    assert {
        ("post", f"{SESSION_PATH}/ops/{tool}") for tool in (await game.get())["tools"]
    } <= operations_by_route.keys()
    body = operations_by_route["post", f"{SESSION_PATH}/ops/rp_random"]["requestBody"]["content"]["application/json"][
        "schema"
    ]
    assert "dice" in document["components"]["schemas"][body["$ref"].rpartition("/")[2]]["properties"]
    assert operations_by_route["get", "/healthz"]["security"] == []


async def test_every_default_validates_against_its_field_schema(document):
    validator = Draft202012Validator(document)
    for schema in document["components"]["schemas"].values():
        for field in schema.get("properties", {}).values():
            if "default" in field:
                validator.evolve(schema=field).validate(field["default"])


async def test_the_manual_lists_every_route(document):
    manual = "".join(path.read_text() for path in (Path(__file__).parents[3] / "docs").glob("*.md"))
    mentions = re.findall(r"`([A-Z]+ [S/][^`?]*)", manual.replace("/api/sessions/{id}", "S"))
    documented_routes = {re.sub(r"{\w+}", "{}", re.sub(r"/ops/\w+", "/ops/{}", route)) for route in mentions}
    served_routes = {
        re.sub(r"{\w+}", "{}", f"{method.upper()} {path.replace(SESSION_PATH, 'S')}")
        for (method, path), operation in index_operations(document).items()
        if operation["tags"] != ["tools"]
    }
    assert served_routes == documented_routes


async def test_the_event_stream_has_the_documented_shapes(document, game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d6"})]
    async with game.open_event_stream() as stream:
        await game.say("I roll.")
        await stream.wait_for_event("turn_ended")
    reply = document["paths"][f"{SESSION_PATH}/events"]["get"]["responses"]["200"]["content"]["text/event-stream"]
    validator = Draft202012Validator(reply["schema"] | {"components": document["components"]})
    assert [event for event in stream.received if not validator.is_valid(event)] == []
    assert {"message", "tool", "delta", "waiting"} <= {event["type"] for event in stream.received}


async def test_generated_requests_get_the_documented_replies(document, rpd):
    schema, statuses = schemathesis.openapi.from_dict(json.loads(json.dumps(document))), Counter()

    def fuzz_operation(operation, session_id):
        @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy())
        def check_case(case):
            if "session" in (case.path_parameters or {}):
                case.path_parameters["session"] = session_id
            case.headers = {"Authorization": f"Bearer {TOKEN}"}
            response = case.call(base_url=rpd.url, allow_redirects=False)
            case.validate_response(response, checks=CHECKS)
            statuses[response.status_code] += 1

        check_case()

    for (method, path), operation in index_operations(document).items():
        if is_fuzzed(operation):
            game = await rpd.new_game()
            await game.say("I begin.")
            await asyncio.to_thread(fuzz_operation, schema[path][method], game.id)
    assert statuses[200] > 100, statuses
