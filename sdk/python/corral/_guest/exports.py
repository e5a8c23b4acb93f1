"""The component's exports. componentize-py finds each class by its interface's name."""

import asyncio
import sys
import traceback
from collections.abc import Iterator
from types import CoroutineType
from typing import Any

from componentize_py_types import Err
from corral_wit import exports
from corral_wit.exports import completion, prompts, resources, tools
from corral_wit.imports import corral_plugin_types as wit
from corral_wit.imports import definitions

from .. import _content as sdk
from .. import _json
from .._errors import InvalidArgument, NotFound, PluginError
from .._handler import Handler
from .._plugin import Plugin, ResourceEntry, ToolEntry
from .._questions import Ask
from . import randomness, wire

__all__ = ["Completion", "Listings", "Manifest", "Prompts", "Resources", "Tools"]


class Served:
    """What `boot` found in the project."""

    plugin: Plugin
    description: definitions.Description


def _run(
    handler: Handler, arguments: dict[str, Any], caller: wit.Context, **particulars: Any
) -> Any:
    if randomness.stale:
        randomness.reseed()
    if handler.context_parameter:
        arguments[handler.context_parameter] = wire.context(caller, **particulars)
    result = handler.function(**arguments)
    return asyncio.run(result) if type(result) is CoroutineType else result


def _failure(error: BaseException) -> Err[wit.Failure]:
    """Any other exception that leaves an export traps."""
    message = _json.well_formed(str(error))
    if isinstance(error, NotFound):
        return Err(wit.Failure_NotFound(message))
    if isinstance(error, InvalidArgument):
        return Err(wit.Failure_InvalidArgument(message))
    if not isinstance(error, PluginError):
        sys.stderr.write("".join(traceback.format_exception(error)))
        message = type(error).__name__ + (f": {message}" if message else "")
    return Err(wit.Failure_Failed(message))


class Manifest(exports.Manifest):
    def describe(self) -> definitions.Description:
        return Served.description


class Listings(exports.Listings):
    def list_tools(self, ctx: wit.Context) -> list[definitions.ToolDefinition]:
        return Served.description.tools

    def list_prompts(self, ctx: wit.Context) -> list[definitions.PromptDefinition]:
        return Served.description.prompts


class Tools(exports.Tools):
    def call_tool(self, ctx: wit.Context, name: str, arguments: str) -> tools.ToolOutcome:
        try:
            if (tool := Served.plugin.tools.get(name)) is None:
                raise NotFound(f"there is no tool named {name!r}")
            result = _run(tool.handler, tool.handler.load(_json.decode(arguments)), ctx)
            if isinstance(result, Ask):
                return tools.ToolOutcome_InputRequired(wire.input_required(result))
            return tools.ToolOutcome_Complete(_tool_result(tool, result))
        except BaseException as error:
            raise _failure(error) from None


def _tool_result(tool: ToolEntry, result: Any) -> tools.ToolResult:
    if tool.output_schema is None:
        if isinstance(result, (str, sdk.Content)):
            return tools.ToolResult([wire.content(result)], None, False, None)
        if result is None:
            return tools.ToolResult([], None, False, None)
        if isinstance(result, Iterator | tuple):
            result = list(result)
        if isinstance(result, list) and all(isinstance(it, str | sdk.Content) for it in result):
            result = sdk.ToolResult(result)
    if not isinstance(result, sdk.ToolResult):
        return tools.ToolResult([], _json.encode(result), False, None)
    return tools.ToolResult(
        list(map(wire.content, _several(result.content))),
        wire.optional_json(result.structured),
        bool(result.is_error),
        wire.optional_json(result.meta),
    )


def _several(result: Any) -> list[Any]:
    return [result] if isinstance(result, str | sdk.Content | sdk.Message) else list(result)


class Resources(exports.Resources):
    def list_resources(self, ctx: wit.Context, cursor: str | None) -> resources.ResourcePage:
        try:
            page = sdk.ResourcePage([])
            if lister := Served.plugin.lister:
                listed = _run(lister, {"cursor": cursor} if lister.parameters else {}, ctx)
                page = listed if isinstance(listed, sdk.ResourcePage) else sdk.ResourcePage(listed)
            fixed = (
                [it.listed() for it in Served.plugin.resources.values()] if cursor is None else []
            )
            items = [wire.resource(item) for item in (*fixed, *page.items)]
            return resources.ResourcePage(
                items, wire.optional_text(page.next_cursor), wire.cache(page.cache)
            )
        except BaseException as error:
            raise _failure(error) from None

    def read_resource(
        self, ctx: wit.Context, request: resources.ReadRequest
    ) -> resources.ReadOutcome:
        try:
            uri, variables = request.uri, {}
            if (entry := Served.plugin.resources.get(uri)) is None:
                if request.template is None:
                    raise NotFound(f"there is no resource at {uri}")
                entry, variables = (
                    Served.plugin.templates[request.template],
                    dict(request.variables),
                )
            for parameter in entry.handler.parameters:
                if parameter.required and parameter.name not in variables:
                    raise InvalidArgument(f"{uri} lacks the `{parameter.name}` of {entry.uri}")
            result = _run(entry.handler, entry.handler.load(variables), ctx, uri=uri)
            if isinstance(result, Ask):
                return resources.ReadOutcome_InputRequired(wire.input_required(result))
            if not isinstance(result, sdk.ReadResult):
                result = sdk.ReadResult(_contents(entry, uri, result))
            contents, cache = list(map(wire.contents, result.contents)), result.cache or entry.cache
            read = resources.ReadResult(
                contents, wire.cache(cache), wire.optional_json(result.meta)
            )
            return resources.ReadOutcome_Complete(read)
        except BaseException as error:
            raise _failure(error) from None


def _contents(entry: ResourceEntry, uri: str, result: Any) -> list[sdk.Contents]:
    if isinstance(result, sdk.Contents):
        return [result]
    if isinstance(result, list) and result and isinstance(result[0], sdk.Contents):
        return result
    if isinstance(result, str):
        return [sdk.Contents(uri, result, entry.mime_type or "text/plain")]
    if isinstance(result, bytes | bytearray):
        return [sdk.Contents(uri, bytes(result), entry.mime_type or "application/octet-stream")]
    return [sdk.Contents(uri, _json.encode(result), entry.mime_type or "application/json")]


class Prompts(exports.Prompts):
    def get_prompt(
        self, ctx: wit.Context, name: str, arguments: list[tuple[str, str]]
    ) -> prompts.PromptOutcome:
        try:
            if (prompt := Served.plugin.prompts.get(name)) is None:
                raise NotFound(f"there is no prompt named {name!r}")
            # Clients send a blank for an optional argument that the user skipped.
            required = prompt.handler.schema.get("required", ())
            given = {key: value for key, value in arguments if value or key in required}
            result = _run(prompt.handler, prompt.handler.load(given), ctx)
            if isinstance(result, Ask):
                return prompts.PromptOutcome_InputRequired(wire.input_required(result))
            if not isinstance(result, sdk.PromptResult):
                result = sdk.PromptResult(result)
            messages = list(map(_message, _several(result.messages)))
            about, meta = wire.optional_text(result.description), wire.optional_json(result.meta)
            return prompts.PromptOutcome_Complete(prompts.PromptResult(about, messages, meta))
        except BaseException as error:
            raise _failure(error) from None


def _message(turn: str | sdk.Content | sdk.Message) -> prompts.Message:
    message = turn if isinstance(turn, sdk.Message) else sdk.Message(turn)
    return prompts.Message(wire.role(message.role), wire.content(message.content))


class Completion(exports.Completion):
    def complete(
        self, ctx: wit.Context, request: completion.CompletionRequest
    ) -> completion.Suggestions:
        try:
            is_prompt = isinstance(request.subject, completion.Subject_Prompt)
            entry = (Served.plugin.prompts if is_prompt else Served.plugin.templates).get(
                request.subject.value
            )
            if entry is None or (handler := entry.completers.get(request.argument)) is None:
                return completion.Suggestions([], None, False)
            typed = {handler.parameters[0].name: request.value}
            result = _run(handler, typed, ctx, filled=dict(request.filled))
            if not isinstance(result, sdk.Suggestions):
                result = sdk.Suggestions(result)
            values = list(map(wire.text, _several(result.values)))
            return completion.Suggestions(
                values, wire.count(result.total, 32), bool(result.has_more)
            )
        except BaseException as error:
            raise _failure(error) from None
