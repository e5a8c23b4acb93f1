"""The README's commands take someone with an empty home to a plugin that works in their client."""

import json
import re
import shutil
import sys

import pytest

from support import manual, newcomer, official
from support.client import LEGACY, MODERN
from support.paths import REPO
from support.results import text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it knows the home folder's layout")

#: These build the host, so they are left to test_install.py and to CI.
RUN_ELSEWHERE = [
    ["cargo", "install", "--locked", "--path", "host"],
    ["cargo", "run", "--release", "--", "serve", "files", "--read", "."],
    ["tests/run"],
]


@pytest.fixture
def home(corral, tmp_path):
    newcomer.move_in(corral, tmp_path / "home")
    for folder in ("docs", "wit"):
        shutil.copytree(REPO / folder, corral.cwd / folder)
    return tmp_path / "home"


def follow_the_readme(corral):
    """What each of Corral's commands showed, by its name."""
    # test_documented_plugins.py builds the first project.
    project = manual.commands("docs/python.md")[0]
    steps = [step for block in manual.commands("README.md") if block != project for step in block]
    return {step[1]: newcomer.type_in(corral, step) for step in steps if step not in RUN_ELSEWHERE}


def test_from_a_clone_to_a_call_in_a_client(corral, home):
    shown = follow_the_readme(corral)
    assert "world plugin {" in shown["call"]
    assert "errors: 0, warnings: 0" in corral.run("doctor").stdout

    settings = home / ".config" / "Claude" / "claude_desktop_config.json"
    entry = json.loads(settings.read_text())["mcpServers"]["corral"]
    request = r'> Use (\w+) to find "(.*)" in (.*)\.'
    [(tool, pattern, path)] = re.findall(request, (REPO / "README.md").read_text(encoding="utf-8"))
    file = corral.cwd / path
    command, *serve = entry["args"]
    assert command == "serve"
    job = official.Job(
        serve=serve,
        call={"name": tool, "arguments": {"pattern": pattern, "path": path}},
        read={"uri": file.as_uri()},
        prompt={"name": "files_review", "arguments": {"path": path}},
    )
    # A desktop client starts its servers from the entry alone, in a folder of its own.
    corral.binary, corral.cwd = entry["command"], home
    corral.env |= entry.get("env", {})

    for drive, era in [(official.typescript, LEGACY), (official.python, MODERN)]:
        results = drive(corral, era, job)
        assert text(results["call"]).strip() == shown["call"].strip()
        offered = {tool["name"] for tool in results["tools"]}
        assert {"files_write", "memory_remember", "fetch_url"} <= offered
    assert corral.run("audit").stdout.count(f"tools/call {tool}") == 3
