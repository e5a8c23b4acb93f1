"""What a function's signature and docstring say about it."""

import functools
import inspect
import operator
import types
import typing
from collections.abc import Callable
from typing import Any, get_args, get_origin

from . import _docstrings, _hints, _loaders, _schema
from ._content import Content, ToolResult
from ._context import Context
from ._hints import Member
from ._questions import Ask


class Handler:
    """An author's function. With `takes_text`, its arguments arrive as strings, not as JSON."""

    def __init__(self, function: Callable[..., Any], *, takes_text: bool) -> None:
        self.function = function
        self.name = function.__name__
        self.description, said = _docstrings.parse(function.__doc__)
        hints = typing.get_type_hints(function, include_extras=True)
        self.returns = hints.get("return", Any)
        self.context_parameter: str | None = None
        self.parameters: list[Member] = []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"`{name}` of `{self.name}` must be an ordinary, named parameter")
            if name not in hints:
                raise TypeError(f"`{name}` of `{self.name}` needs a type hint")
            if hints[name] is Context:
                self.context_parameter = name
                continue
            required = parameter.default is parameter.empty
            default = _hints.NO_DEFAULT if required else parameter.default
            self.parameters.append(Member(name, hints[name], required, default, said.get(name)))
        self.schema = _schema.of_members(self.parameters)
        choose = _loaders.for_text if takes_text else _loaders.for_type
        self.load = _loaders.for_members(self.parameters, choose)

    def output_schema(self) -> _schema.Schema | None:
        """The schema of what it returns, if that is always data."""
        results = [option for option in _hints.options(self.returns) if option is not Ask]
        if all(map(_is_text_or_nothing, results)) or any(map(_may_be_content, results)):
            return None
        has_ask = len(results) < len(_hints.options(self.returns))
        hint = functools.reduce(operator.or_, results) if has_ask else self.returns
        return _schema.of_type(hint, is_output=True)


def _is_text_or_nothing(hint: Any) -> bool:
    return _hints.unwrap(hint)[0] in (str, types.NoneType)


def _may_be_content(hint: Any) -> bool:
    hint, _ = _hints.unwrap(hint)
    if get_origin(hint) in _hints.ARRAYS:
        items = (option for item in get_args(hint) for option in _hints.options(item))
        return any(map(_is_content, items))
    return hint in (Any, object, ToolResult) or _is_content(hint)


def _is_content(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Content)
