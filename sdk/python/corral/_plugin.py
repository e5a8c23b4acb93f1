"""A plugin, and the decorators that add handlers to it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, overload

from . import _hints
from ._content import Annotations, Cache, Icon, Meta, Resource
from ._handler import Handler
from ._settings import Setting

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
PermissionKind = Literal[
    "read", "write", "net", "tcp", "env", "store", "secret", "sampling", "roots"
]


@dataclass(frozen=True)
class Permission:
    """A grant that the plugin would like, and why. Asking grants nothing."""

    kind: PermissionKind
    reason: str
    #: The folder, host, variable or secret name, as in the config.
    target: str | None = None


@dataclass(kw_only=True)
class Entry:
    """A prompt, and what the other kinds of handler have in common with one."""

    handler: Handler
    name: str
    title: str | None
    description: str | None
    icons: Sequence[Icon]
    meta: Meta | None
    completers: dict[str, Handler] = field(default_factory=dict)


@dataclass(kw_only=True)
class ToolEntry(Entry):
    output_schema: Mapping[str, Any] | None
    read_only: bool | None
    destructive: bool | None
    idempotent: bool | None
    open_world: bool | None
    needs: Sequence[PermissionKind]


@dataclass(kw_only=True)
class ResourceEntry(Entry):
    uri: str
    mime_type: str | None
    annotations: Annotations | None
    cache: Cache | None

    def listed(self) -> Resource:
        return Resource(
            self.uri,
            self.name,
            title=self.title,
            description=self.description,
            mime_type=self.mime_type,
            icons=self.icons,
            annotations=self.annotations,
            meta=self.meta,
        )


class Plugin:
    """Tools, resources and prompts. `corral build` looks for one named `plugin` in `plugin.py`.

    `version` and `summary` default to those of `pyproject.toml`, and `uri_prefixes` to the scheme
    of each resource. The decorators return the function unchanged, and it may be `async`.
    """

    def __init__(
        self,
        name: str,
        *,
        version: str | None = None,
        title: str | None = None,
        summary: str | None = None,
        website_url: str | None = None,
        icons: Sequence[Icon] = (),
        permissions: Sequence[Permission] = (),
        uri_prefixes: Sequence[str] | None = None,
        meta: Meta | None = None,
    ) -> None:
        self.name = name
        self.version = version
        self.title = title
        self.summary = summary
        self.website_url = website_url
        self.icons = icons
        self.permissions = permissions
        self.uri_prefixes = uri_prefixes
        self.meta = meta
        self.tools: dict[str, ToolEntry] = {}
        self.prompts: dict[str, Entry] = {}
        self.resources: dict[str, ResourceEntry] = {}
        self.templates: dict[str, ResourceEntry] = {}
        self.settings: dict[str, Setting[Any]] = {}
        self.lister: Handler | None = None

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool | None = None,
        destructive: bool | None = None,
        idempotent: bool | None = None,
        open_world: bool | None = None,
        needs: Sequence[PermissionKind] = (),
        output_schema: Mapping[str, Any] | None = None,
        icons: Sequence[Icon] = (),
        meta: Meta | None = None,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool | None = None,
        destructive: bool | None = None,
        idempotent: bool | None = None,
        open_world: bool | None = None,
        needs: Sequence[PermissionKind] = (),
        output_schema: Mapping[str, Any] | None = None,
        icons: Sequence[Icon] = (),
        meta: Meta | None = None,
    ) -> F | Callable[[F], F]:
        """Adds an action that the model may choose.

        The host enforces `read_only=True` and `open_world=False`, and hides the tool while the
        plugin has none of the grants in `needs`.
        """

        def add(function: F) -> F:
            handler = Handler(function, takes_text=False)
            entry = ToolEntry(
                **_common(handler, name, title, description, icons, meta),
                output_schema=output_schema or handler.output_schema(),
                read_only=read_only,
                destructive=destructive,
                idempotent=idempotent,
                open_world=open_world,
                needs=needs,
            )
            _add(self.tools, entry.name, entry)
            return function

        return add if function is None else add(function)

    def resource(
        self,
        uri: str,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        mime_type: str | None = None,
        cache: Cache | None = None,
        annotations: Annotations | None = None,
        icons: Sequence[Icon] = (),
        meta: Meta | None = None,
    ) -> Callable[[F], F]:
        """Adds a resource, or a family of them if `uri` is an RFC 6570 template.

        The function's parameters are the template's variables.
        """

        def add(function: F) -> F:
            handler = Handler(function, takes_text=True)
            expressions = re.findall(r"\{(.*?)\}", uri)
            variables = set(re.findall(r"(?<![:\w])\w+", " ".join(expressions)))
            if variables != {parameter.name for parameter in handler.parameters}:
                raise TypeError(
                    f"the parameters of `{handler.name}` must be the variables of {uri}"
                )
            entry = ResourceEntry(
                **_common(handler, name, title, description, icons, meta),
                uri=uri,
                mime_type=mime_type,
                annotations=annotations,
                cache=cache,
            )
            _add(self.templates if variables else self.resources, uri, entry)
            return function

        return add

    def resource_list(self, function: F) -> F:
        """Lists resources beyond those with a fixed URI. To page, take `cursor: str | None`."""
        handler = Handler(function, takes_text=False)
        if self.lister:
            raise ValueError(f"`{self.lister.name}` lists this plugin's resources already")
        if any(parameter.name != "cursor" for parameter in handler.parameters):
            raise TypeError(f"`{handler.name}` may take only `cursor` and a Context")
        self.lister = handler
        return function

    @overload
    def prompt(self, function: F, /) -> F: ...

    @overload
    def prompt(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        icons: Sequence[Icon] = (),
        meta: Meta | None = None,
    ) -> Callable[[F], F]: ...

    def prompt(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        icons: Sequence[Icon] = (),
        meta: Meta | None = None,
    ) -> F | Callable[[F], F]:
        """Adds a workflow that the user may choose."""

        def add(function: F) -> F:
            handler = Handler(function, takes_text=True)
            entry = Entry(**_common(handler, name, title, description, icons, meta))
            _add(self.prompts, entry.name, entry)
            return function

        return add if function is None else add(function)

    def completion(self, subject: Callable[..., Any], argument: str) -> Callable[[F], F]:
        """Suggests values for an argument of `subject`, the function of a prompt or template.

        The decorated function takes the text typed so far.
        """
        candidates = [*self.prompts.values(), *self.templates.values()]
        entries = [entry for entry in candidates if entry.handler.function is subject]
        if not entries:
            raise ValueError(f"{subject!r} is not a prompt or a template of this plugin")
        if argument not in entries[0].handler.schema["properties"]:
            raise ValueError(f"`{entries[0].name}` has no argument `{argument}`")

        def add(function: F) -> F:
            handler = Handler(function, takes_text=False)
            if len(handler.parameters) != 1:
                raise TypeError(
                    f"`{handler.name}` must take the text so far, and at most a Context"
                )
            for entry in entries:
                _add(entry.completers, argument, handler)
            return function

        return add

    @overload
    def setting(
        self, name: str, kind: type[T], description: str, *, default: None
    ) -> Setting[T | None]: ...

    @overload
    def setting(
        self, name: str, kind: type[T], description: str, *, default: T = ...
    ) -> Setting[T]: ...

    @overload
    def setting(
        self, name: str, kind: Any, description: str, *, default: Any = ...
    ) -> Setting[Any]: ...

    def setting(
        self, name: str, kind: Any, description: str, *, default: Any = _hints.NO_DEFAULT
    ) -> Setting[Any]:
        """Declares a value that the operator may set, and must set if it has no default."""
        setting = Setting(name, kind, description, default)
        _add(self.settings, name, setting)
        return setting


def _common(
    handler: Handler,
    name: str | None,
    title: str | None,
    description: str | None,
    icons: Sequence[Icon],
    meta: Meta | None,
) -> dict[str, Any]:
    return {
        "handler": handler,
        "name": name or handler.name,
        "title": title,
        "description": description or handler.description,
        "icons": icons,
        "meta": meta,
    }


def _add(table: dict[str, T], key: str, value: T) -> None:
    if key in table:
        raise ValueError(f"`{key}` is defined twice")
    table[key] = value
