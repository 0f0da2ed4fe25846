"""The OpenAPI document, generated from the routes and their types."""

import inspect
from functools import cache
from typing import Any

import msgspec

from fpedge import __version__
from fpedge.web.http_api.events import EventStream
from fpedge.web.http_api.problems import Failure
from fpedge.web.http_api.routes import PREFIX, Call, Route, Routes

JSON = "application/json"
FAILURES = {
    400: "The request is not valid.",
    401: "There is no valid token.",
    403: "That is outside the token's scope.",
    404: "There is no such thing.",
    409: "That cannot be done as things are now.",
    412: "What If-Match names has changed.",
    413: "The body is too large.",
    421: "The Host header does not name this door.",
    429: "There are too many requests. Retry-After says how long to wait.",
    500: "The store is damaged, or cannot be used.",
    503: "A command holds the store. Try again.",
}
TEXT = {"type": "string"}

Document = dict[str, Any]
routes = Routes()


@routes.add("GET /openapi.json")
def get_openapi(call: Call) -> Document:
    """This document."""
    return document(tuple(call.api.routes))


@cache
def document(of_routes: tuple[Route, ...]) -> Document:
    declared = [kind for route in of_routes for kind in route.types.values()]
    types = [Failure, *(kind for kind in declared if kind not in (Call, EventStream))]
    references, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, references, strict=True))
    paths: Document = {}
    for route in of_routes:
        operation = _operation(route, schemas, components)
        paths.setdefault(PREFIX + route.path, {})[route.method.lower()] = operation
    queries = {route.types["query"].__name__ for route in of_routes if "query" in route.types}
    failure = {JSON: {"schema": schemas[Failure]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "fpedge", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": {name: one for name, one in components.items() if name not in queries},
            "responses": {
                str(status): {"description": text, "content": failure}
                for status, text in FAILURES.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Document], components: Document) -> Document:
    summary, _, more = (inspect.getdoc(route.function) or "").partition("\n\n")
    scopes = " or ".join(f"`{scope}`" for scope in route.scopes) or "any"
    failures = [status for status in FAILURES if status != 412 or route.is_conditional]
    operation = {
        "operationId": route.function.__name__,
        "summary": summary,
        "description": f"{more}\n\nScope: {scopes}.".strip(),
        "tags": [route.path.split("/")[1]],
        "parameters": _parameters(route, schemas, components),
        "responses": {str(route.status): _success(route, schemas)}
        | {str(status): {"$ref": f"#/components/responses/{status}"} for status in failures},
    }
    if (body := route.types.get("body")) is bytes:
        operation["requestBody"] = {"required": True, "content": {"text/csv": {"schema": TEXT}}}
    elif body:
        is_required = any(field.required for field in msgspec.structs.fields(body))
        content = {JSON: {"schema": schemas[body]}}
        operation["requestBody"] = {"required": is_required, "content": content}
    return operation


def _parameters(route: Route, schemas: dict[Any, Document], components: Document) -> list[Document]:
    found = [
        {"name": name, "in": "path", "required": True, "schema": schemas[route.types[name]]}
        for name in route.parts
    ]
    if query := route.types.get("query"):
        for name, schema in components[query.__name__]["properties"].items():
            found.append({"name": name, "in": "query", "schema": schema})
    if route.is_conditional:
        found.append({"name": "If-Match", "in": "header", "schema": TEXT})
    if route.types["return"] is EventStream:
        number = {"type": "integer", "minimum": 0}
        found.append({"name": "Last-Event-ID", "in": "header", "schema": number})
    return found


def _success(route: Route, schemas: dict[Any, Document]) -> Document:
    if (result := route.types["return"]) is EventStream:
        return {"description": "The stream.", "content": {"text/event-stream": {"schema": TEXT}}}
    success = {"description": "Done.", "content": {JSON: {"schema": schemas[result]}}}
    if route.is_tagged and route.method != "DELETE":
        success["headers"] = {"ETag": {"required": True, "schema": TEXT}}
    return success
