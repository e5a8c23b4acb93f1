"""The SDK's values as the contract's records.

A value of the wrong type would trap on its way to the host, so each is checked here.
"""

from collections.abc import Iterable
from typing import Any

from corral_wit.imports import corral_plugin_types as wit

from .. import _content as sdk
from .. import _json
from .._context import Context
from .._questions import Ask


def text(value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    return _json.well_formed(value)


def optional_text(value: str | None) -> str | None:
    return None if value is None else text(value)


def optional_json(value: object) -> str | None:
    return None if value is None else _json.encode(value)


def count(value: int | None, bits: int) -> int | None:
    if value is not None and not (isinstance(value, int) and 0 <= value < 2**bits):
        raise ValueError(f"expected a count that fits in {bits} bits, not {value!r}")
    return value


def binary(value: bytes) -> bytes:
    return value if type(value) is bytes else bytes(memoryview(value))


def role(name: str) -> wit.Role:
    return wit.Role[name.upper()]


def icons(pictures: Iterable[sdk.Icon]) -> list[wit.Icon]:
    return [
        wit.Icon(
            text(icon.src),
            optional_text(icon.mime_type),
            list(map(text, icon.sizes)),
            wit.Theme[icon.theme.upper()] if icon.theme else None,
        )
        for icon in pictures
    ]


def annotations(hints: sdk.Annotations | None) -> wit.Annotations | None:
    if hints is None:
        return None
    priority = None if hints.priority is None else float(hints.priority)
    return wit.Annotations(
        list(map(role, hints.audience)), priority, optional_text(hints.last_modified)
    )


def cache(hint: sdk.Cache | None) -> wit.CacheHint | None:
    if hint is None:
        return None
    return wit.CacheHint(int(min(max(hint.seconds, 0), 1e15) * 1000), bool(hint.public))


def resource(item: sdk.Resource) -> wit.ResourceDefinition:
    return wit.ResourceDefinition(
        text(item.uri),
        text(item.name),
        optional_text(item.title),
        optional_text(item.description),
        optional_text(item.mime_type),
        count(item.size, 64),
        icons(item.icons),
        annotations(item.annotations),
        optional_json(item.meta),
    )


def contents(item: sdk.Contents) -> wit.ResourceContents:
    body = item.body
    return wit.ResourceContents(
        text(item.uri),
        optional_text(item.mime_type),
        wit.Body_Text(text(body)) if isinstance(body, str) else wit.Body_Blob(binary(body)),
        optional_json(item.meta),
    )


def content(item: str | sdk.Content) -> wit.Content:
    block: wit.Block
    match item:
        case str():
            return wit.Content(wit.Block_Text(_json.well_formed(item)), None, None)
        case sdk.Text():
            block = wit.Block_Text(text(item.text))
        case sdk.Image():
            block = wit.Block_Image(wit.Media(binary(item.data), text(item.mime_type)))
        case sdk.Audio():
            block = wit.Block_Audio(wit.Media(binary(item.data), text(item.mime_type)))
        case sdk.Resource():
            block = wit.Block_Link(resource(item))
        case sdk.Contents():
            block = wit.Block_Embedded(contents(item))
        case _:
            raise TypeError(f"expected a str or a kind of Content, not {type(item).__name__}")
    return wit.Content(block, annotations(item.annotations), optional_json(item.meta))


def input_required(ask: Ask) -> wit.InputRequired:
    questions = [
        wit.Question(text(it.key), wit.InputKind[it.kind.upper()], _json.encode(it.params))
        for it in ask.questions
    ]
    return wit.InputRequired(questions, None if ask.state is None else binary(ask.state))


def context(caller: wit.Context, **particulars: Any) -> Context:
    can_ask: list[Any] = [kind.name.lower() for kind in caller.can_ask]
    return Context(
        user=caller.user,
        client=caller.client,
        client_version=caller.client_version,
        scopes=caller.scopes,
        can_ask=can_ask,
        answers={answer.key: _json.decode(answer.value) for answer in caller.answers},
        state=caller.state,
        meta=_json.decode(caller.meta) if caller.meta else {},
        **particulars,
    )
