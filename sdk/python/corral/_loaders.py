"""Turns JSON that fits a hint's schema into the values that the hint names.

The work on hints happens once, at build time. A call only runs the closures.
"""

import base64
import dataclasses
import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args, get_origin

from . import _hints, _json, _schema
from ._errors import InvalidArgument
from ._hints import Member

Loader = Callable[[Any], Any]

_records: dict[type, Loader] = {}


def _unchanged(value: Any) -> Any:
    return value


def for_type(hint: Any) -> Loader:
    hint, _ = _hints.unwrap(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if len(options := _hints.options(hint)) > 1:
        return _for_union(options)
    if origin is Literal:
        choices = {it.value if isinstance(it, enum.Enum) else it: it for it in arguments}
        return choices.__getitem__
    # JSON does not tell 2 from 2.0.
    if hint in (int, float) or isinstance(hint, enum.EnumMeta):
        convert: Loader = hint
        return convert
    if _hints.is_record(hint):
        return _for_record(hint)
    if origin is tuple and arguments and arguments[-1] is not ...:
        each = [for_type(item) for item in arguments]
        return lambda items: tuple(load(item) for load, item in zip(each, items, strict=True))
    if origin in _hints.ARRAYS:
        collect, load = _hints.ARRAYS[origin], for_type(arguments[0] if arguments else Any)
        return collect if load is _unchanged else lambda items: collect(map(load, items))
    if origin in _hints.MAPPINGS and arguments:
        load = for_type(arguments[1])
        return lambda entries: {key: load(value) for key, value in entries.items()}
    if hint is bytes:
        return functools.partial(base64.b64decode, validate=True)
    return _hints.STRINGS[hint][1] if hint in _hints.STRINGS else _unchanged


def for_text(hint: Any) -> Loader:
    """For a value that arrives as bare text: a setting, or an argument of a prompt or a URI."""
    schema, load = _schema.of_type(hint), for_type(hint)

    def load_text(text: str) -> Any:
        if _schema.resembles(text, schema):
            return load(text)
        try:
            if _schema.resembles(value := _json.decode(text), schema):
                return load(value)
        except ValueError:
            pass
        raise ValueError(f"{text!r} does not fit {_json.encode(schema)}")

    return load_text


def for_members(members: Iterable[Member], choose: Callable[[Any], Loader] = for_type) -> Loader:
    """Converts the values of a dict in place."""
    loaders = [(member.name, choose(member.hint)) for member in members]
    loaders = [(name, load) for name, load in loaders if load is not _unchanged]

    def load_members(values: dict[str, Any]) -> dict[str, Any]:
        for name, load in loaders:
            if name in values:
                try:
                    values[name] = load(values[name])
                except (ValueError, ArithmeticError, InvalidArgument) as error:
                    raise InvalidArgument(f"`{name}`: {error}") from None
        return values

    return load_members


def _for_record(record: type) -> Loader:
    if record not in _records:
        make = record if dataclasses.is_dataclass(record) else dict
        # Registered first, as the record may contain itself.
        _records[record] = lambda values: make(**load(values))
        load = for_members(_hints.members(record))
    return _records[record]


def _for_union(options: Iterable[Any]) -> Loader:
    choices = [(_schema.of_type(option), for_type(option)) for option in options]

    def load_union(value: Any) -> Any:
        failure: Exception = ValueError("it is none of the types allowed")
        for schema, load in choices:
            if _schema.resembles(value, schema):
                try:
                    return load(value)
                except (ValueError, InvalidArgument) as error:
                    failure = error
        raise failure

    return load_union
