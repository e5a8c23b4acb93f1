"""Takes type hints apart."""

import dataclasses
import datetime
import decimal
import pathlib
import types
import typing
import uuid
from collections import abc
from typing import Annotated, Any, NamedTuple, NotRequired, Required, get_args, get_origin

from . import _docstrings

#: Stands for a default that is absent, or is made anew each time.
NO_DEFAULT: Any = dataclasses.MISSING

#: Types that travel as strings, with their JSON Schema keywords and their parsers.
STRINGS: dict[object, tuple[dict[str, str], abc.Callable[[str], object]]] = {
    datetime.datetime: ({"format": "date-time"}, datetime.datetime.fromisoformat),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    datetime.time: ({}, datetime.time.fromisoformat),
    uuid.UUID: ({"format": "uuid"}, uuid.UUID),
    decimal.Decimal: (
        {"pattern": r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"},
        decimal.Decimal,
    ),
    pathlib.Path: ({}, pathlib.Path),
}
#: Hints for arrays, with the type that a handler gets.
ARRAYS: dict[object, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Collection: list,
    abc.Iterable: list,
    abc.Set: set,
}
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)


class Member(NamedTuple):
    """A parameter of a function, or a field of a record."""

    name: str
    hint: Any
    required: bool
    default: Any
    description: str | None


def unwrap(hint: Any) -> tuple[Any, list[object]]:
    """The type behind aliases and qualifiers, and its `Annotated` extras, innermost first."""
    extras: list[object] = []
    while True:
        if get_origin(hint) in (Annotated, Required, NotRequired):
            hint, *inner = get_args(hint)
            extras = inner + extras
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return types.NoneType if hint is None else hint, extras


def options(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type."""
    bare, _ = unwrap(hint)
    return get_args(bare) if get_origin(bare) in (typing.Union, types.UnionType) else (hint,)


def is_record(hint: Any) -> bool:
    return isinstance(hint, type) and (
        dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__")
    )


def members(record: Any) -> list[Member]:
    """The fields of a dataclass or a TypedDict."""
    hints = typing.get_type_hints(record, localns={record.__name__: record}, include_extras=True)
    said = _docstrings.parse(record.__doc__).parameters
    if not dataclasses.is_dataclass(record):
        return [
            Member(name, hint, _is_required(record, name, hint), NO_DEFAULT, said.get(name))
            for name, hint in hints.items()
        ]
    return [
        Member(
            field.name,
            hints[field.name],
            field.default is NO_DEFAULT and field.default_factory is NO_DEFAULT,
            field.default,
            said.get(field.name),
        )
        for field in dataclasses.fields(record)
        if field.init
    ]


def _is_required(typed_dict: Any, name: str, hint: Any) -> bool:
    # `__required_keys__` misses qualifiers in annotations that were written as strings.
    qualifier = get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
    if qualifier in (Required, NotRequired):
        return qualifier is Required
    return name in typed_dict.__required_keys__
