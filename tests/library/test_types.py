"""The library lists its arguments and results for type checkers. OpenAPI is their source."""

from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import pytest

import unfurld
from unfurld.ops.library.arguments import Arguments

JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@pytest.fixture(scope="module")
def document(farm):
    return farm.get("/openapi.json").json


def resolved(document, schema):
    if "$ref" not in schema:
        return schema
    *_, section, name = schema["$ref"].split("/")
    return document["components"][section][name]


def shape_of_schema(document, schema):
    schema = resolved(document, schema)
    if "properties" in schema:
        return {
            (name, name in schema["required"]): shape_of_schema(document, field)
            for name, field in schema["properties"].items()
        }
    if "items" in schema:
        return [shape_of_schema(document, schema["items"])]
    values = schema.get("enum") or schema.get("const") or schema["type"]
    return {values} if isinstance(values, str) else set(values)


def shape_of_type(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        return {
            (name, name in kind.__required_keys__): shape_of_type(field)
            for name, field in get_type_hints(kind).items()
        }
    if origin is list:
        return [shape_of_type(arguments[0])]
    if origin in (Union, UnionType):
        return set().union(*map(shape_of_type, arguments))
    if origin is Literal:
        return set(arguments)
    return {"object" if kind == dict[str, Any] else JSON_TYPES[kind]}


@pytest.mark.parametrize("name", ["Oembed", "Extract"])
def test_a_result_type_has_the_fields_of_its_schema(document, name):
    schema = document["components"]["schemas"][name]

    assert shape_of_type(getattr(unfurld, name)) == shape_of_schema(document, schema)


def test_the_keyword_arguments_are_the_endpoints_parameters(document):
    parameters = [
        resolved(document, parameter)
        for path in ("/1/oembed", "/1/extract")
        for parameter in document["paths"][path]["get"]["parameters"]
    ]
    described = {
        parameter["name"]: shape_of_schema(document, parameter["schema"]) | {"null"}
        for parameter in parameters
        if parameter["name"] not in ("url", "urls", "format", "callback")
    }

    hints = get_type_hints(Arguments)
    assert {name: shape_of_type(kind) for name, kind in hints.items()} == described
