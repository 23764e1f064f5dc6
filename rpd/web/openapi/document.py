"""Serialises operations as an OpenAPI 3.1 document."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from rpd.loop.events import ErrorInfo
from rpd.web.openapi.operations import JSON, ApiOperation

type Json = dict[str, Any]
SCHEMA_REF_PREFIX = "#/components/schemas/"
REQUEST_MODE: JsonSchemaMode = "validation"
RESPONSE_MODE: JsonSchemaMode = "serialization"


@dataclass(frozen=True)
class ErrorResponse:
    error: ErrorInfo


class _SchemaGenerator(GenerateJsonSchema):
    def callable_schema(self, schema: Any) -> Json:
        """A callable field is serialised as null in responses."""
        return {"type": "null"}

    def default_schema(self, schema: Any) -> Json:
        """Drop a list default from a field that a tool declares as a string, since it does not match the type."""
        field = super().default_schema(schema)
        if field.get("type") == "string" and isinstance(field.get("default"), list):
            del field["default"]
        return field

    def tuple_schema(self, schema: Any) -> Json:
        """Emit a fixed-length array, because not every OpenAPI tool supports `prefixItems`."""
        array = super().tuple_schema(schema)
        if members := array.pop("prefixItems", None):
            array["items"] = self.get_union_of_schemas(members)
        return array


class SchemaRegistry:
    """Generates all schemas in one pass, so that types with the same name get distinct references."""

    def __init__(self, operations: Sequence[ApiOperation]) -> None:
        request_types = {
            annotation
            for operation in operations
            for annotation in (operation.body, operation.query, *operation.path_parameters.values())
        }
        response_types = {
            annotation
            for operation in operations
            for media in operation.replies.values()
            for annotation in media.values()
        }
        adapters = [
            (annotation, mode, TypeAdapter(annotation))
            for mode, annotations in ((REQUEST_MODE, request_types), (RESPONSE_MODE, {ErrorResponse, *response_types}))
            for annotation in annotations
            if annotation is not None
        ]
        self._schemas, definitions = TypeAdapter.json_schemas(
            adapters, ref_template=SCHEMA_REF_PREFIX + "{model}", schema_generator=_SchemaGenerator
        )
        self.components: Json = definitions["$defs"]

    def get_schema(self, annotation: Any, mode: JsonSchemaMode) -> Json:
        return self._schemas[annotation, mode]

    def resolve_schema(self, model: Any) -> Json:
        return dict(self.components[self.get_schema(model, REQUEST_MODE)["$ref"].removeprefix(SCHEMA_REF_PREFIX)])


def build_openapi_document(operations: Sequence[ApiOperation]) -> Json:
    schemas = SchemaRegistry(operations)
    paths: Json = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method] = _serialize_operation(operation, schemas)
    error_response = {
        "description": "Branch on `code`.",
        "content": {JSON: {"schema": schemas.get_schema(ErrorResponse, RESPONSE_MODE)}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "rpd", "version": version("rpd")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "responses": {"Failure": error_response},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _serialize_operation(operation: ApiOperation, schemas: SchemaRegistry) -> Json:
    responses = {
        str(status): {
            "description": "Done." if status == 200 else "Stored.",
            "content": _serialize_content(media, schemas),
        }
        for status, media in operation.replies.items()
    }
    fields = {
        "operationId": operation.id,
        "summary": operation.id.removeprefix("op_").replace("_", " ").capitalize(),
        "description": operation.description,
        "tags": [operation.tag],
        "parameters": _serialize_parameters(operation, schemas),
        "requestBody": _serialize_request_body(operation, schemas),
        "responses": responses | {"default": {"$ref": "#/components/responses/Failure"}},
    }
    security: Json = {} if operation.needs_token else {"security": []}
    return {key: value for key, value in fields.items() if value} | security


def _serialize_content(media: Any, schemas: SchemaRegistry) -> Json:
    return {
        name: {"schema": schemas.get_schema(annotation, RESPONSE_MODE)} if annotation else {}
        for name, annotation in media.items()
    }


def _serialize_request_body(operation: ApiOperation, schemas: SchemaRegistry) -> Json | None:
    if operation.upload:
        return {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
    if operation.body is None:
        return None
    required = bool(schemas.resolve_schema(operation.body).get("required"))
    return {"required": required, "content": {JSON: {"schema": schemas.get_schema(operation.body, REQUEST_MODE)}}}


def _serialize_parameters(operation: ApiOperation, schemas: SchemaRegistry) -> list[Json]:
    query = schemas.resolve_schema(operation.query) if operation.query else {}
    return [
        *(
            {"name": name, "in": "path", "required": True, "schema": schemas.get_schema(annotation, REQUEST_MODE)}
            for name, annotation in operation.path_parameters.items()
        ),
        *(
            _serialize_query_parameter(name, schema, required=name in query.get("required", ()))
            for name, schema in query.get("properties", {}).items()
            if schema.get("type") != "object"  # Collected from other parameters, such as `macro.NAME`.
        ),
        *(
            {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}
            for name, description in operation.headers.items()
        ),
    ]


def _serialize_query_parameter(name: str, schema: Json, *, required: bool) -> Json:
    """A query string cannot represent null, and its lists are comma-separated."""
    if "anyOf" in schema:
        schema = {"anyOf": [option for option in schema["anyOf"] if option != {"type": "null"}]}
    return {"name": name, "in": "query", "required": required, "explode": False, "schema": schema}
