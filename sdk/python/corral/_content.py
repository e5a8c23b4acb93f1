"""What handlers return."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

Role = Literal["user", "assistant"]
#: A JSON object, sent as MCP's `_meta`.
Meta = Mapping[str, Any]


@dataclass(frozen=True)
class Icon:
    """A picture at an `https:` or `data:` URI, which a client may show beside a name."""

    src: str
    mime_type: str | None = None
    sizes: Sequence[str] = ()
    theme: Literal["light", "dark"] | None = None


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """Hints on how to use content. `priority` is from 0 to 1, and `last_modified` ISO 8601."""

    audience: Sequence[Role] = ()
    priority: float | None = None
    last_modified: str | None = None


@dataclass(frozen=True)
class Cache:
    """How long a client may keep a result. `public` means that it is the same for every user."""

    seconds: float
    public: bool = False


@dataclass(frozen=True, kw_only=True)
class Content:
    """One piece of a tool's result or of a prompt. Use one of its subclasses."""

    annotations: Annotations | None = None
    meta: Meta | None = None


@dataclass(frozen=True)
class Text(Content):
    """Plain text or Markdown. A `str` does as well, where it needs no annotations."""

    text: str


@dataclass(frozen=True)
class Image(Content):
    """A picture, as raw bytes."""

    data: bytes
    mime_type: str


@dataclass(frozen=True)
class Audio(Content):
    """A sound, as raw bytes."""

    data: bytes
    mime_type: str


@dataclass(frozen=True)
class Resource(Content):
    """A resource without its contents: an entry in a list, or a link in a result."""

    uri: str
    name: str
    _: KW_ONLY
    title: str | None = None
    description: str | None = None
    mime_type: str | None = None
    size: int | None = None
    icons: Sequence[Icon] = ()


@dataclass(frozen=True)
class Contents(Content):
    """A resource with its contents: the answer to a read, or embedded in a result."""

    uri: str
    body: str | bytes
    mime_type: str | None = None


@dataclass(frozen=True)
class ToolResult:
    """Any mix of content and data."""

    content: Sequence[str | Content] = ()
    _: KW_ONLY
    structured: object = None
    is_error: bool = False
    meta: Meta | None = None


@dataclass(frozen=True)
class ReadResult:
    """What lies at a URI, with a cache hint of its own."""

    contents: Sequence[Contents]
    _: KW_ONLY
    cache: Cache | None = None
    meta: Meta | None = None


@dataclass(frozen=True)
class ResourcePage:
    """Some resources. `next_cursor` comes back as `cursor` when the client wants more."""

    items: Sequence[Resource]
    next_cursor: str | None = None
    cache: Cache | None = None


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    content: str | Content
    role: Role = "user"


@dataclass(frozen=True)
class PromptResult:
    """A prompt's turns, with a description of this use of it."""

    messages: Sequence[str | Content | Message]
    _: KW_ONLY
    description: str | None = None
    meta: Meta | None = None


@dataclass(frozen=True)
class Suggestions:
    """The best completions of a longer list."""

    values: Sequence[str]
    total: int | None = None
    has_more: bool = False
