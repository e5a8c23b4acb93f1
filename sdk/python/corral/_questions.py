"""Questions to the client. A handler returns them, and is called again with the answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from . import _hints, _loaders, _schema
from ._errors import InvalidArgument

T = TypeVar("T")
InputKind = Literal["form", "url", "sampling", "roots"]
Action = Literal["accept", "decline", "cancel"]


class Question(Generic[T]):
    """Something to ask, whose answer is a `T`. Its key names the answer in the next round."""

    def __init__(self, key: str, kind: InputKind, params: Mapping[str, Any]) -> None:
        self.key = key
        self.kind = kind
        self.params = params

    def read(self, answer: Any) -> T:
        """The client's MCP result, as a `T`."""
        raise NotImplementedError


@dataclass(frozen=True)
class FormReply(Generic[T]):
    """What the user did with a form. `content` is None unless they accepted it."""

    action: Action
    content: T | None


class Form(Question[FormReply[T]]):
    """The user fills in the fields of a flat dataclass or TypedDict."""

    def __init__(self, key: str, message: str, fields: type[T]) -> None:
        if not _hints.is_record(fields):
            raise TypeError(f"a form's fields are a dataclass or a TypedDict, unlike {fields}")
        self._schema = _schema.of_type(fields)
        self._load = _loaders.for_type(fields)
        properties = {name: _without_null(it) for name, it in self._schema["properties"].items()}
        required = self._schema.get("required", [])
        requested = {"type": "object", "properties": properties, "required": required}
        super().__init__(key, "form", {"message": message, "requestedSchema": requested})

    def read(self, answer: Any) -> FormReply[T]:
        if (action := _action(answer)) != "accept":
            return FormReply(action, None)
        known = self._schema["properties"]
        content = {name: it for name, it in (answer.get("content") or {}).items() if name in known}
        if not _schema.resembles(content, self._schema):
            raise InvalidArgument(f"the answer to `{self.key}` does not fit its form")
        return FormReply(action, self._load(content))


class Visit(Question[Action]):
    """The user opens a page."""

    def __init__(self, key: str, message: str, url: str) -> None:
        super().__init__(key, "url", {"message": message, "url": url})

    def read(self, answer: Any) -> Action:
        return _action(answer)


class Sampling(Question[dict[str, Any]]):
    """The client's model answers. It needs the `sampling` grant, and gives MCP's result.

    `params` are further parameters of `sampling/createMessage`, such as `systemPrompt`.
    """

    def __init__(self, key: str, prompt: str, *, max_tokens: int, **params: Any) -> None:
        messages = [{"role": "user", "content": {"type": "text", "text": prompt}}]
        super().__init__(key, "sampling", {"messages": messages, "maxTokens": max_tokens, **params})

    def read(self, answer: Any) -> dict[str, Any]:
        return dict(answer)


class Roots(Question[list[str]]):
    """The client gives the URIs of its folders. It needs the `roots` grant."""

    def __init__(self, key: str) -> None:
        super().__init__(key, "roots", {})

    def read(self, answer: Any) -> list[str]:
        return [str(root["uri"]) for root in answer["roots"]]


class Ask:
    """Return it to end this round. The handler then runs again from the top, with the answers.

    `state` comes back as `Context.state`. The client can neither read nor alter it.
    """

    def __init__(self, *questions: Question[Any], state: bytes | None = None) -> None:
        self.questions = questions
        self.state = state


def _action(answer: Any) -> Action:
    action: Action = answer.get("action")
    if action not in ("accept", "decline", "cancel"):
        raise InvalidArgument(f"an answer's action is accept, decline or cancel, not {action!r}")
    return action


def _without_null(schema: _schema.Schema) -> _schema.Schema:
    """Forms have no unions. An optional field is one that the user leaves out."""
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) != 1:
        return schema
    only: _schema.Schema = options[0]
    return only | {keyword: it for keyword, it in schema.items() if keyword != "anyOf"}
