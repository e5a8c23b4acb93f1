"""What a plugin says about itself."""

from typing import Any

from corral_wit.imports import definitions as wit

from .. import _json
from .._plugin import Entry, Plugin, ResourceEntry, ToolEntry
from .._settings import Setting
from . import wire


def describe(plugin: Plugin, version: str, summary: str | None) -> wit.Description:
    prefixes = plugin.uri_prefixes
    if prefixes is None:
        prefixes = sorted({_scheme(uri) for uri in (*plugin.resources, *plugin.templates)})
    if plugin.lister and not prefixes:
        raise ValueError("the plugin lists resources, but has no `@plugin.resource` to read them")
    return wit.Description(
        name=wire.text(plugin.name),
        version=wire.text(plugin.version or version),
        title=wire.optional_text(plugin.title),
        summary=wire.optional_text(plugin.summary or summary),
        website_url=wire.optional_text(plugin.website_url),
        icons=wire.icons(plugin.icons),
        tools=list(map(_tool, plugin.tools.values())),
        prompts=list(map(_prompt, plugin.prompts.values())),
        uri_prefixes=list(map(wire.text, prefixes)),
        templates=list(map(_template, plugin.templates.values())),
        settings=list(map(_setting, plugin.settings.values())),
        permissions=[
            wit.PermissionRequest(
                _kind(it.kind), wire.optional_text(it.target), wire.text(it.reason)
            )
            for it in plugin.permissions
        ],
        meta=wire.optional_json(plugin.meta),
    )


def _scheme(uri: str) -> str:
    scheme, _, rest = uri.partition(":")
    return f"{scheme}://" if rest.startswith("//") else f"{scheme}:"


def _kind(name: str) -> wit.PermissionKind:
    if name.upper() not in wit.PermissionKind.__members__:
        raise ValueError(f"{name!r} is not a kind of permission")
    return wit.PermissionKind[name.upper()]


def _common(entry: Entry) -> dict[str, Any]:
    return {
        "name": wire.text(entry.name),
        "title": wire.optional_text(entry.title),
        "description": wire.optional_text(entry.description),
        "icons": wire.icons(entry.icons),
        "meta": wire.optional_json(entry.meta),
    }


def _tool(tool: ToolEntry) -> wit.ToolDefinition:
    return wit.ToolDefinition(
        **_common(tool),
        input_schema=_json.encode(tool.handler.schema),
        output_schema=wire.optional_json(tool.output_schema),
        hints=wit.ToolHints(tool.read_only, tool.destructive, tool.idempotent, tool.open_world),
        needs=list(map(_kind, tool.needs)),
    )


def _prompt(prompt: Entry) -> wit.PromptDefinition:
    schema = prompt.handler.schema
    arguments = [
        wit.PromptArgument(
            name, it.get("title"), it.get("description"), name in schema.get("required", ())
        )
        for name, it in schema["properties"].items()
    ]
    return wit.PromptDefinition(**_common(prompt), arguments=arguments)


def _template(template: ResourceEntry) -> wit.ResourceTemplate:
    return wit.ResourceTemplate(
        **_common(template),
        uri_template=template.uri,
        mime_type=wire.optional_text(template.mime_type),
        annotations=wire.annotations(template.annotations),
    )


def _setting(setting: Setting[Any]) -> wit.Setting:
    default = None if setting.required else wire.optional_json(setting.default)
    schema = _json.encode(setting.schema)
    return wit.Setting(
        wire.text(setting.name), wire.text(setting.description), schema, default, setting.required
    )
