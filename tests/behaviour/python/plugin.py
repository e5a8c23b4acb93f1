"""The behaviour plugin, which ../README.md specifies."""

import random
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from corral import Ask, Bucket, Context, Form, Image, NotFound, Plugin, log, progress

plugin = Plugin("behaviour", version="0.1.0", summary="What every SDK must be able to do.")
greeting = plugin.setting("greeting", str, "How to greet.", default="hi")
values = Bucket("values", str)

EVERY_BYTE = bytes(range(256))
Key = Annotated[str, "The value's key."]


@dataclass
class Repeated:
    text: str
    times: int


@dataclass
class Person:
    name: str


WHO = Form("who", "Who are you?", Person)


@plugin.tool(read_only=True)
def echo(text: Annotated[str, "Any text."]) -> str:
    """Give back a text unchanged."""
    return text


@plugin.tool(read_only=True)
def repeat(text: str, times: int = 2) -> Repeated:
    """Repeat a text several times.

    Args:
        text: What to repeat.
        times: How often.
    """
    return Repeated(text * times, times)


@plugin.tool(read_only=True)
def picture() -> Image:
    """Give a picture made of every byte."""
    return Image(EVERY_BYTE, "image/png")


@plugin.tool(read_only=True)
def fail(message: Annotated[str, "What the exception says."]) -> str:
    """Raise an exception with a message."""
    raise ValueError(message)


@plugin.tool(read_only=True)
def spin() -> None:
    """Loop until the host stops the call."""
    while True:
        pass


@plugin.tool(read_only=True)
def surroundings(context: Context) -> str:
    """Report the caller, the time, a random number and the greeting."""
    return f"{context.user} {context.client} {int(time.time())} {random.random()} {greeting.get()}"


@plugin.tool(read_only=True)
def read_file(path: Annotated[Path, "The file to read."]) -> str:
    """Read the text of a file."""
    return path.read_text()


@plugin.tool(read_only=False, destructive=True)
def write_file(path: Annotated[Path, "The file."], text: Annotated[str, "Its new text."]) -> str:
    """Replace the text of a file."""
    path.write_text(text)
    return "wrote"


@plugin.tool(read_only=False, destructive=False)
def http(url: str, body: str | None = None) -> str:
    """Send a request and give its status and body.

    Args:
        url: Where to send it.
        body: What to POST. Without it, the request is a GET.
    """
    data = None if body is None else body.encode()
    try:
        response = urllib.request.urlopen(
            urllib.request.Request(url, data, {"x-from": "behaviour"})
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return f"{response.status} {response.read().decode()}"


@plugin.tool(read_only=True)
def count(steps: Annotated[int, "How far to count."]) -> str:
    """Count upwards and report progress."""
    for step in range(1, steps + 1):
        progress(step, steps)
    log("info", "counted")
    return "counted"


@plugin.tool(read_only=True)
def greet(context: Context) -> str | Ask:
    """Ask for the user's name and greet them."""
    reply = context.answer(WHO)
    if reply is None or context.state is None:
        return Ask(WHO, state=b"Hello")
    return f"{context.state.decode()}, {reply.content.name if reply.content else 'stranger'}!"


@plugin.tool(read_only=False, destructive=True)
def store_put(key: Key, value: Annotated[str, "What to keep."]) -> str:
    """Keep a value in the store."""
    values[key] = value
    return "stored"


@plugin.tool(read_only=True)
def store_get(key: Key) -> str:
    """Read a value from the store."""
    if (value := values.get(key)) is None:
        raise NotFound(f"nothing is stored under {key}")
    return value


@plugin.tool(read_only=False, destructive=False)
def store_append(key: Key, value: Annotated[str, "What to add."]) -> str:
    """Add to the end of a stored value."""
    return values.modify(key, lambda old: (old or "") + value)


@plugin.resource("behaviour://text", mime_type="text/plain")
def text() -> str:
    """A short text that is not ASCII."""
    return "héllo ✓"


@plugin.resource("behaviour://bytes", mime_type="application/octet-stream")
def every_byte() -> bytes:
    """The bytes from 0 to 255."""
    return EVERY_BYTE


@plugin.resource("behaviour://notes/{name}")
def note(name: str) -> str:
    """One note, by its name."""
    if name == "missing":
        raise NotFound(f"there is no note named {name}")
    return f"note {name}"


@plugin.completion(note, "name")
def note_names(typed: str) -> list[str]:
    return [name for name in ("a1", "a2", "b1") if name.startswith(typed)]


@plugin.prompt
def review(topic: str, tone: str | None = None) -> str:
    """Ask for a review of a topic.

    Args:
        topic: What to review.
        tone: How the review should sound.
    """
    return f"Review {topic} ({tone})" if tone else f"Review {topic}"


@plugin.completion(review, "topic")
def topics(typed: str) -> list[str]:
    return [topic for topic in ("apples", "apricots", "pears") if topic.startswith(typed)]
