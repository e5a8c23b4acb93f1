"""Who is calling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._questions import InputKind, Question

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Context:
    """The caller, and what earlier rounds have gathered. A parameter of this type receives it."""

    #: `local` without authentication; else stable and unique for each person.
    user: str = "local"
    #: The name and version that the client gave for itself. Not verified.
    client: str = ""
    client_version: str = ""
    #: The OAuth scopes of the user's token.
    scopes: Sequence[str] = ()
    #: The questions that the client can answer and the operator allows.
    can_ask: Sequence[InputKind] = ()
    #: MCP's results for the questions so far, by key.
    answers: Mapping[str, Any] = field(default_factory=dict)
    #: The `state` of the previous round's `Ask`.
    state: bytes | None = None
    #: The request's `_meta`, less MCP's own keys.
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: In a resource's handler, the URI that is being read.
    uri: str | None = None
    #: In a completion, the other arguments that the user has filled in.
    filled: Mapping[str, str] = field(default_factory=dict)

    def answer(self, question: Question[T]) -> T | None:
        """The answer to `question`, or None if it has yet to be asked."""
        return question.read(self.answers[question.key]) if question.key in self.answers else None
