"""The official conformance suite, run against a real plugin."""

import json
import re
import subprocess

import pytest

from support.client import LEGACY, MODERN
from support.paths import NPM_BIN

SUITE = NPM_BIN.parent / "@modelcontextprotocol" / "conformance"


def scored_scenarios(revision):
    requirements = (SUITE / "requirements" / f"{revision}.yaml").read_text()
    return re.search(r"^server:\n((?:  - \S+\n)+)", requirements, re.MULTILINE)[1].split()[1::2]


def read_checks(folder):
    """By scenario. Each has a folder, named after it and the time."""
    name = re.compile(r"server-(.+)-\d{4}-\d\d-\d\dT.*")
    files = sorted(folder.glob("*/checks.json"))
    return {name.fullmatch(file.parent.name)[1]: json.loads(file.read_text()) for file in files}


def having(status, checks):
    found = (check for check in checks if check["status"] == status)
    return [
        f"{check['id']}: {check.get('errorMessage') or check['description']}" for check in found
    ]


def verdict(checks):
    if having("FAILURE", checks):
        return "failed"
    return "passed" if having("SUCCESS", checks) else "skipped"


def report(revision, results, scored):
    passed = [name for name in scored if verdict(results[name]) == "passed"]
    lines = [f"conformance to {revision}: {len(passed)} of {len(scored)} scored scenarios pass"]
    for name, checks in results.items():
        remarks = [
            f"    {status.lower()}: {remark[:200]}"
            for status in ("FAILURE", "WARNING")
            for remark in having(status, checks)
        ]
        if remarks or name not in passed:
            kind = "scored" if name in scored else "unscored"
            lines += [f"  {kind} {name}: {verdict(checks)}", *remarks]
    return "\n".join(lines)


@pytest.mark.parametrize(("revision", "count"), [(LEGACY, 30), (MODERN, 37)])
def test_every_scored_scenario_passes(corral, guest, tmp_path, capsys, revision, count):
    allow = {"sampling": True, "roots": True, "dynamic": True}
    plugin = {"source": guest("conformance"), "prefix": "", "allow": allow}
    corral.configure({"plugins": {"conformance": plugin}})
    # The suite has no way to send a token.
    server = corral.serve_http("--no-auth")
    # Some scenarios would not wait for a compile.
    assert server.client().tools()

    options = ["--url", server.url, "--requirements", revision, "--output-dir", tmp_path]
    done = subprocess.run(
        [NPM_BIN / "conformance", "server", *options], capture_output=True, text=True, check=False
    )

    results, scored = read_checks(tmp_path), scored_scenarios(revision)
    assert results.keys() >= set(scored), f"the suite, which needs Node 22, stopped:\n{done.stderr}"
    with capsys.disabled():
        print(f"\n{report(revision, results, scored)}")
    assert len(scored) == count
    assert [name for name in scored if verdict(results[name]) != "passed"] == []
    assert done.returncode == 0
