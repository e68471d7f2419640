"""The types of the tools' arguments, and their checking, which msgspec does."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from .. import limits
from ..errors import InputError
from ..model import Json
from ..text.display import one_line, printable

A = TypeVar("A", bound="Arguments")

Text = Annotated[str, Meta(max_length=limits.TEXT_ARGUMENT_CHARS)]
Query = Annotated[str, Meta(max_length=limits.QUERY_CHARS)]
Id = Annotated[str, Meta(max_length=limits.ID_CHARS)]
Path = Annotated[str, Meta(max_length=limits.PATH_CHARS)]
Paths = Annotated[tuple[Path, ...], Meta(max_length=limits.LIST_ITEMS)]
Limit = Annotated[int, Meta(ge=1, le=limits.PAGE_ITEMS)]
Tokens = Annotated[int, Meta(ge=1, le=limits.CONTEXT_TOKENS)]
AgentId = Annotated[Id, Meta(description="An id, or its unique start")]
Directory = Annotated[Path, Meta(description="The folder it is about")]


class Arguments(Struct):
    """A tool's arguments. The subclass's docstring is the description that the model gets."""


def about(description: str) -> Meta:
    return Meta(description=description)


def schema(kind: type[Arguments]) -> Json:
    """Return a JSON schema without the limits, which would cost tokens whenever it is loaded."""
    [own] = msgspec.json.schema_components([kind])[1].values()
    properties = {
        name: {key: about[key] for key in ("type", "description") if key in about}
        | ({"items": {"type": "string"}} if about["type"] == "array" else {})
        for name, about in own["properties"].items()
    }
    required = {"required": own["required"]} if own["required"] else {}
    return {"type": "object", "properties": properties, **required}


def check(kind: type[A], tool: str, given: Mapping[str, object]) -> A:
    """Return the arguments ready for use. Null counts as absent."""
    known = schema(kind)
    if unknown := [name for name in given if name not in known["properties"]]:
        names = ", ".join(known["properties"])
        raise InputError(f"{tool} has no argument {unknown[0]!r:.40}. It takes: {names}.")
    values = {name: _as_meant(v, known["properties"][name]["type"]) for name, v in given.items()}
    values = {name: value for name, value in values.items() if value is not None}
    for name in known.get("required", ()):
        if not str(values.get(name, "")).strip():
            raise InputError(f"{tool} needs `{name}`, which must not be empty.")
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).rpartition(" - at `$.")
        raise InputError(
            f"Bad `{place.rstrip('`')}` for {tool}: {one_line(problem, 200)}."
        ) from None


def _as_meant(value: Any, json_type: str) -> Any:
    """Coerce an argument to the type that the model meant.

    Models often send a list, a number or a flag as its JSON text, and an id as a number.
    """
    if json_type != "string" and isinstance(value, str):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            value = msgspec.json.decode(value)
    if json_type == "string" and type(value) is int:
        return str(value)
    if isinstance(value, list):
        # An empty path would mean the whole project. Make it None, so that validation rejects it.
        return [
            printable(v) if isinstance(v, str) and v.strip() and "\0" not in v else None
            for v in value
        ]
    return printable(value) if isinstance(value, str) else value
