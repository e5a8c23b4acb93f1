"""The example of docs/embedding.md, which runs a plugin with no `corral` binary."""

import os
import shlex
import subprocess

import pytest

from support import manual
from support.paths import REPO

pytestmark = pytest.mark.timeout(1800)


def test_the_example_reads_only_what_it_grants(tmp_path):
    [command] = map(shlex.split, manual.blocks("docs/embedding.md", "sh"))

    def run(*arguments):
        env = {**os.environ, "CORRAL_HOME": str(tmp_path)}
        options = {"capture_output": True, "text": True, "check": False}
        return subprocess.run(arguments, cwd=REPO, env=env, **options)

    read = run(*command)
    assert read.stdout.startswith("1\t# Embedding\n"), read.stderr

    refused = run(*command[:-1], "../README.md")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "outside the granted folders" in refused.stderr
    assert (tmp_path / "audit.jsonl").read_text().count('"client_id":"embed"') == 2
