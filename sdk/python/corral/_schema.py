"""JSON Schemas from type hints."""

import enum
import types
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args, get_origin

from . import _hints, _json
from ._hints import Member

Schema = dict[str, Any]

TYPE_NAMES: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    types.NoneType: "null",
    list: "array",
    dict: "object",
}


class Field:
    """Describes and bounds a value, as in `Annotated[int, Field("How many.", minimum=1)]`.

    Each keyword is JSON Schema's, in snake case. The host enforces them.
    """

    def __init__(
        self,
        description: str | None = None,
        *,
        title: str | None = None,
        minimum: float | None = None,
        maximum: float | None = None,
        exclusive_minimum: float | None = None,
        exclusive_maximum: float | None = None,
        multiple_of: float | None = None,
        min_length: int | None = None,
        max_length: int | None = None,
        pattern: str | None = None,
        format: str | None = None,
        min_items: int | None = None,
        max_items: int | None = None,
        examples: Sequence[object] | None = None,
    ) -> None:
        keywords = {
            "description": description,
            "title": title,
            "minimum": minimum,
            "maximum": maximum,
            "exclusiveMinimum": exclusive_minimum,
            "exclusiveMaximum": exclusive_maximum,
            "multipleOf": multiple_of,
            "minLength": min_length,
            "maxLength": max_length,
            "pattern": pattern,
            "format": format,
            "minItems": min_items,
            "maxItems": max_items,
            "examples": examples,
        }
        self.keywords = {name: value for name, value in keywords.items() if value is not None}


def of_type(hint: Any, *, is_output: bool = False) -> Schema:
    writer = _Writer(is_output)
    return writer.with_definitions(writer.schema(hint))


def of_members(members: Iterable[Member]) -> Schema:
    writer = _Writer(is_output=False)
    return writer.with_definitions(writer.object(members))


class _Writer:
    """Writes records in place, which more clients understand, unless one contains itself."""

    def __init__(self, is_output: bool) -> None:
        self._is_output = is_output
        self._open: list[type] = []
        self._recursive: dict[type, str] = {}
        self._definitions: Schema = {}

    def with_definitions(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def schema(self, hint: Any) -> Schema:
        hint, extras = _hints.unwrap(hint)
        schema = self._bare(hint)
        for extra in extras:
            if isinstance(extra, str):
                schema["description"] = extra
            elif isinstance(extra, Field):
                schema.update(extra.keywords)
        return schema

    def object(self, members: Iterable[Member]) -> Schema:
        properties, required = {}, []
        for member in members:
            try:
                properties[member.name] = schema = self.schema(member.hint)
            except TypeError as error:
                raise TypeError(f"`{member.name}`: {error}") from None
            if member.description:
                schema.setdefault("description", member.description)
            if member.required:
                required.append(member.name)
            elif member.default is not _hints.NO_DEFAULT and member.default is not None:
                schema["default"] = _json.decode(_json.encode(member.default))
        schema = {"type": "object", "properties": properties}
        if required:
            schema["required"] = required
        # A result may be of a subclass, with more fields.
        return schema if self._is_output else {**schema, "additionalProperties": False}

    def _bare(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object):
            return {}
        if len(options := _hints.options(hint)) > 1:
            return {"anyOf": [self.schema(option) for option in options]}
        if origin is Literal:
            return _choice(arguments)
        if isinstance(hint, enum.EnumMeta):
            return _choice(list(hint))
        if _hints.is_record(hint):
            return self._record(hint)
        if origin is tuple and arguments and arguments[-1] is not ...:
            items, count = [self.schema(item) for item in arguments], len(arguments)
            return {"type": "array", "prefixItems": items, "minItems": count, "maxItems": count}
        if origin in _hints.ARRAYS:
            return {"type": "array", "items": self.schema(arguments[0] if arguments else Any)}
        if origin in _hints.MAPPINGS:
            key, value = arguments or (str, Any)
            if _hints.unwrap(key)[0] is not str:
                raise TypeError(f"JSON's keys are strings, unlike those of {hint}")
            return {"type": "object", "additionalProperties": self.schema(value) or True}
        if hint is bytes:
            return {"type": "string", "contentEncoding": "base64"}
        if hint in _hints.STRINGS:
            return {"type": "string", **_hints.STRINGS[hint][0]}
        if hint in TYPE_NAMES:
            return {"type": TYPE_NAMES[hint]}
        raise TypeError(f"{hint} has no JSON form; use a dataclass, a TypedDict or a built-in type")

    def _record(self, record: type) -> Schema:
        if record in self._open:
            name = self._recursive.setdefault(record, f"{record.__name__}{len(self._recursive)}")
            return {"$ref": f"#/$defs/{name}"}
        self._open.append(record)
        schema = self.object(_hints.members(record))
        self._open.pop()
        if record in self._recursive:
            self._definitions[self._recursive[record]] = dict(schema)
        return schema


def _choice(choices: Iterable[object]) -> Schema:
    values = [choice.value if isinstance(choice, enum.Enum) else choice for choice in choices]
    kinds = {TYPE_NAMES.get(type(value)) for value in values}
    is_uniform = len(kinds) == 1 and None not in kinds
    return {"type": kinds.pop(), "enum": values} if is_uniform else {"enum": values}


def resembles(value: Any, schema: Schema) -> bool:
    """Whether a JSON value has this shape, whatever its bounds. It tells unions' members apart."""
    if "anyOf" in schema:
        return any(resembles(value, option) for option in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    wanted, actual = schema.get("type"), TYPE_NAMES[type(value)]
    if wanted != actual:
        is_whole = actual == "number" and value.is_integer()
        return (
            wanted is None
            or (wanted, actual) == ("number", "integer")
            or (wanted == "integer" and is_whole)
        )
    if actual == "array":
        if "prefixItems" in schema:
            items = schema["prefixItems"]
            return len(items) == len(value) and all(map(resembles, value, items))
        return all(resembles(item, schema["items"]) for item in value)
    if actual == "object":
        known, other = schema.get("properties", {}), schema.get("additionalProperties", True)
        fields = ((item, known.get(name, other)) for name, item in value.items())
        return all(name in value for name in schema.get("required", ())) and all(
            shape if isinstance(shape, bool) else resembles(item, shape) for item, shape in fields
        )
    return True
