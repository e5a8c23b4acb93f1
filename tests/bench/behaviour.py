"""A request for each feature of the plugin in `tests/behaviour`, on an input of a given size."""

import base64
from dataclasses import replace
from pathlib import Path

import builds
import origin
from exchanges import Exchange, call, fails, lists, reads, says
from launch import AMPLE_RATE, Table

#: By the keys of `SERVERS`: each language's title and folder.
LANGUAGES = {
    "corral": ("Rust", "rust"),
    "python": ("Python", "python"),
    "js": ("TypeScript", "js"),
    "go": ("Go", "go"),
    "c": ("C", "c"),
}

PROSE = "The quick brown fox jumps over the lazy dog. "
AWKWARD = 'Ünï ✓ 日本語 🐎 "quoted"\n'
PICTURE = base64.b64encode(bytes(range(256))).decode()


def _filled(pattern: str, size: int) -> str:
    """About `size` bytes of it."""
    return pattern * max(1, round(size / len(pattern.encode())))


class Input:
    """A text, which is also in a file and on a web server."""

    def __init__(self, folder: Path, size: int) -> None:
        self.size = size
        self.text = _filled(PROSE, size)
        self.file = folder / f"{size}.txt"
        self.file.write_text(self.text)
        self.url = origin.start(self.file)


def table(language: str, inputs: list[Input]) -> Table:
    """The plugin, with the grants that `sized` needs."""
    return {
        "source": builds.behaviour(language),
        "allow.write": sorted({it.file.parent for it in inputs}),
        "allow.net": [it.url for it in inputs],
        "allow.store": True,
        **AMPLE_RATE,
    }


def fixed(plugin: str) -> dict[str, Exchange]:
    """The requests whose input has no size."""
    review = f"{plugin}_review"
    typed = {
        "ref": {"type": "ref/prompt", "name": review},
        "argument": {"name": "topic", "value": "ap"},
    }
    return {
        "short echo": says(f"{plugin}_echo", {"text": "hello"}, "hello"),
        "image": call(f"{plugin}_picture", {}, lambda it: it["content"][0]["data"] == PICTURE),
        "failing tool": fails(f"{plugin}_fail", {"message": "no luck"}, "no luck"),
        "resource": reads("behaviour://text", "héllo ✓"),
        "completion": Exchange(
            "completion/complete",
            typed,
            lambda it: it["completion"]["values"] == ["apples", "apricots"],
        ),
        "list tools": Exchange("tools/list", {}, lambda it: len(it["tools"]) == 14),
        "list prompts": lists("prompts", "name", [review]),
        "list resources": lists("resources", "uri", ["behaviour://text", "behaviour://bytes"]),
    }


def sized(plugin: str, given: Input) -> dict[str, Exchange]:
    """The requests that grow with the input. Each read of the store follows its write."""
    text, awkward = given.text, _filled(AWKWARD, given.size)
    key, name = given.file.stem, "n" * max(1, given.size // 100)
    repeated, page = {"text": text, "times": 1}, f"200 {text}"
    copy = {"path": str(given.file.with_suffix(f".{plugin}")), "text": text}
    count = says(f"{plugin}_count", {"steps": max(1, given.size // 1000)}, "counted")
    return {
        "echo": says(f"{plugin}_echo", {"text": text}, text),
        "echo, not ASCII": says(f"{plugin}_echo", {"text": awkward}, awkward),
        "structured result": call(
            f"{plugin}_repeat", repeated, lambda it: it["structuredContent"] == repeated
        ),
        "progress": replace(count, params={**count.params, "_meta": {"progressToken": key}}),
        "resource template": reads(f"behaviour://notes/{name}", f"note {name}"),
        "prompt": Exchange(
            "prompts/get",
            {"name": f"{plugin}_review", "arguments": {"topic": text}},
            lambda it: it["messages"][0]["content"]["text"] == f"Review {text}",
        ),
        "store put": says(f"{plugin}_store_put", {"key": key, "value": text}, "stored"),
        "store get": says(f"{plugin}_store_get", {"key": key}, text),
        "write file": says(f"{plugin}_write_file", copy, "wrote"),
        "read file": says(f"{plugin}_read_file", {"path": str(given.file)}, text),
        "HTTP GET": says(f"{plugin}_http", {"url": given.url}, page),
        "HTTP POST": says(f"{plugin}_http", {"url": given.url, "body": text}, page),
    }
