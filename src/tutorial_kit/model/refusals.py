"""What Gemini would refuse, found out with no key: from its real client, with no server behind."""

import json
import re
import ssl
from collections.abc import Iterator
from contextlib import aclosing
from functools import cache, lru_cache
from typing import Any, NoReturn

import httpx
from google.adk.models import BaseLlm, Gemini
from google.adk.models.llm_request import LlmRequest
from google.genai import Client, types
from pydantic import TypeAdapter, ValidationError

from ..settings import DEFAULT_MODEL, OFFLINE, SCRIPTED, model_name, uses_vertex
from ..text import UserError, printable
from .exchange import Schema

_LABELS = (
    "labels that are not strings, as in Literal[1, 2]",
    'Write Literal["1", "2"], or an int with Field(ge=1, le=2)',
)
_OPEN_RANGE = (
    "gt= or lt=, which PositiveInt and PositiveFloat use too",
    "Write Field(ge=...) or Field(le=...)",
)
_TAGGED = ("a discriminator", "Write a plain union, such as A | B")
# Only wording, by the JSON Schema keyword that is refused: what it is in Python, and the cure.
# The client alone decides what is refused.
_IN_PYTHON = {
    "exclusiveMinimum": _OPEN_RANGE,
    "exclusiveMaximum": _OPEN_RANGE,
    "enum": _LABELS,
    "const": _LABELS,
    "uniqueItems": ("a set", "Write a list"),
    "prefixItems": ("a tuple", "Write a list, or a model with a field for each item"),
    "additionalProperties": (
        'a dict or extra="allow"',
        "Write a model with named fields, or a list of models with a key and a value",
    ),
    "oneOf": _TAGGED,
    "discriminator": _TAGGED,
    "multipleOf": ("multiple_of=", "Check that in a field_validator"),
    "examples": ("examples=", "Put them in the field's description"),
}


class Refused(UserError):
    """Gemini would refuse this request, however often it was sent."""


class _Accepted(Exception):
    """The client has built its request, which goes no further."""

    def __init__(self, body: bytes) -> None:
        self.body = body


def _no_server(request: httpx.Request) -> NoReturn:
    raise _Accepted(request.content)


@cache
def _client(vertex: bool) -> Client:
    unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or the client would load every certificate
    arguments = {"transport": httpx.MockTransport(_no_server), "verify": unused, "ssl": unused}
    options = types.HttpOptions(client_args=arguments, async_client_args=arguments)
    return Client(enterprise=vertex, api_key="none", http_options=options)


def would_be_gemini(model: str | BaseLlm) -> bool:
    """Whether this model is Gemini, or stands in for it."""
    name = model if isinstance(model, str) else model.model
    if name == SCRIPTED:
        name = model_name()
    if isinstance(model, Gemini) or name in ("", OFFLINE):  # with no name, ADK chooses Gemini
        return True
    name = name.removeprefix("models/")
    return any(re.fullmatch(pattern, name) for pattern in Gemini.supported_models())


async def rehearse(request: LlmRequest) -> None:
    """Raise `Refused` if this request is meant for Gemini, and would fail there."""
    if not would_be_gemini(request.model or OFFLINE):
        return
    refuse_schema(request)
    config = request.config.model_copy(update={"http_options": None, "response_schema": None})
    copy = LlmRequest(
        model=DEFAULT_MODEL,
        contents=[content.model_copy(deep=True) for content in request.contents],
        config=config.model_copy(deep=True),
    )
    gemini = Gemini(model=DEFAULT_MODEL, client=_client(uses_vertex()))
    try:
        async with aclosing(gemini.generate_content_async(copy)) as call:
            await anext(call)
    except _Accepted:
        return
    except (TypeError, ValueError) as error:
        raise Refused(f"Gemini's client refuses this request: {_said(error)}") from error


def refuse_schema(request: LlmRequest, *more_lines: str) -> None:
    if faults := schema_faults(request.config.response_schema):
        agent = (request.config.labels or {}).get("adk_agent_name", "an agent")
        first_line = f"Gemini would refuse the output_schema of {agent}."
        raise Refused("\n".join([first_line, *faults, *more_lines]))


def schema_faults(output_schema: Any) -> list[str]:
    """Each thing in an `output_schema` that Gemini refuses: the field, and what to write instead.

    It is for an agent with no tools that is no task. The others send their schema as the
    parameters of a tool, which the client passes on as they are.
    """
    if not output_schema:
        return []
    is_type = not isinstance(output_schema, dict | types.Schema)
    find = _remembered_faults if is_type else _faults
    return list(find(output_schema, uses_vertex()))


def _faults(output_schema: Any, vertex: bool) -> tuple[str, ...]:
    name = getattr(output_schema, "__name__", "output_schema")
    try:
        sent = _as_sent(output_schema, vertex)
    except Exception as error:  # whatever the client raises here, it raises with a key too
        faults = list(_refused_by_client(output_schema, name, vertex))
        return tuple(faults or [f"`{name}`: {_said(error)}"])
    return tuple(_refused_by_server(sent, name, vertex))


_remembered_faults = lru_cache(maxsize=256)(_faults)


def _as_sent(schema: Any, vertex: bool) -> Schema:
    """The schema in the request that the client builds. Raises if it builds none."""
    config = types.GenerateContentConfig()
    # Set as ADK sets it. The client changes a dict in place, so it gets a copy.
    config.response_schema = json.loads(json.dumps(schema)) if isinstance(schema, dict) else schema
    try:
        _client(vertex).models.generate_content(model=DEFAULT_MODEL, contents="?", config=config)
    except _Accepted as accepted:
        sent: Schema = json.loads(accepted.body)["generationConfig"]["responseSchema"]
    return sent


def _refused_by_client(output_schema: Any, name: str, vertex: bool) -> Iterator[str]:
    """The client's own error names no field, so offer it each keyword of each field alone."""
    try:
        is_json = isinstance(output_schema, dict)
        root = output_schema if is_json else TypeAdapter(output_schema).json_schema()
    except (TypeError, RuntimeError):  # it has no JSON schema at all
        return
    for where, field in _fields(root, name):
        found = set()
        for keyword in sorted(field.keys() - {"$defs", "$ref", "anyOf", "items", "properties"}):
            try:
                _as_sent({"type": field.get("type", "string"), keyword: field[keyword]}, vertex)
            except Exception:
                unknown = (f"JSON Schema's `{keyword}`", "Use a plainer type, and a validator")
                found.add(_IN_PYTHON.get(keyword, unknown))
        yield from (
            f"`{where}`: Gemini cannot take {what}. {cure}." for what, cure in sorted(found)
        )
        yield from _server_rules(field, where, vertex) if not found else ()


def _refused_by_server(sent: Schema, name: str, vertex: bool) -> Iterator[str]:
    for where, field in _fields(sent, name):
        yield from _server_rules(field, where, vertex)


def _server_rules(field: Schema, where: str, vertex: bool) -> Iterator[str]:
    """What the client sends, and the Gemini API then answers with a 400, by public reports."""
    extra = field.get("additionalProperties", field.get("additional_properties"))
    if extra is False and not vertex:
        yield (
            f'`{where}`: Gemini cannot take extra="forbid". Leave it out of a model that an '
            "agent fills in: Gemini writes only the fields that are named."
        )
    if field.get("properties") == {} and not extra:
        yield f"`{where}`: Gemini cannot take a model with no fields. Give it one."
    if "" in field.get("enum", []):
        yield f'`{where}`: Gemini cannot take an empty label. Write a word, such as "none".'


def _fields(root: Schema, name: str) -> Iterator[tuple[str, Schema]]:
    """Every schema inside `root`, each with a name such as `Order.lines.price`."""
    unseen = dict(root.get("$defs", {}))

    def walk(schema: Any, where: str) -> Iterator[tuple[str, Schema]]:
        if not isinstance(schema, dict):
            return
        yield where, schema
        for field, inner in schema.get("properties", {}).items():
            yield from walk(inner, f"{where}.{field}")
        shared = unseen.pop(schema.get("$ref", "").rpartition("/")[2], None)
        choices = schema.get("anyOf") or schema.get("any_of") or []
        for inner in shared, schema.get("items"), *choices:
            yield from walk(inner, where)

    return walk(root, name)


def _said(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return printable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", 240)
    return printable(str(error), 240)
