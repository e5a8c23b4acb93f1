"""A first visit to this repository through the `files` plugin: a search, a read and a prompt."""

import json

from .client import Json
from .official import Job
from .paths import REPO
from .results import text

_FILE = REPO / "wit" / "plugin.wit"

JOB = Job(
    serve=["files", "--read", REPO],
    call={"name": "files_search", "arguments": {"pattern": "^world plugin"}},
    read={"uri": _FILE.as_uri()},
    prompt={"name": "files_review", "arguments": {"path": str(_FILE)}},
)


def check(results: Json) -> None:
    """Checks what a client got from `JOB`."""
    assert JOB.call["name"] in [tool["name"] for tool in results["tools"]]
    assert JOB.prompt["name"] in [prompt["name"] for prompt in results["prompts"]]
    assert (REPO / "Cargo.toml").as_uri() in [entry["uri"] for entry in results["resources"]]
    assert "wit/plugin.wit" in text(results["call"])
    assert results["read"]["contents"][0]["text"] == _FILE.read_text()
    assert "plugin.wit" in json.dumps(results["prompt"]["messages"])
