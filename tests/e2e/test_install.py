"""Each way of getting `corral` gives one that works. These tests compile the host crate."""

import os
import subprocess
import sys

import pytest

from support import official, tour
from support.client import LEGACY, MODERN, Client
from support.paths import REPO, TARGET
from support.results import text
from support.stdio import StdioTransport

pytestmark = pytest.mark.timeout(1800)


def cargo(*arguments, cwd):
    # With this linker, any attempt to build a component fails.
    env = {**os.environ, "CARGO_TARGET_WASM32_WASIP2_LINKER": "false"}
    subprocess.run(["cargo", *arguments], cwd=cwd, env=env, check=True, stdout=sys.stderr)


@pytest.fixture
def install(tmp_path):
    """Runs `cargo install` in the shared target folder, then restores the binary there."""
    built = TARGET / "release" / "corral"
    kept = built.with_name("corral.kept")

    def run(*source):
        built.replace(kept)
        try:
            options = ["--locked", "--root", tmp_path / "root", "--target-dir", TARGET]
            cargo("install", *options, *source, cwd=tmp_path)
        finally:
            kept.replace(built)
        return tmp_path / "root" / "bin" / "corral"

    return run


def check_installed(corral, binary):
    corral.binary = binary
    for drive, era in [(official.typescript, LEGACY), (official.python, MODERN)]:
        tour.check(drive(corral, era, tour.JOB))
    for name in ("fetch", "time"):
        listed = corral.run("list", "--source", name, "--net", "example.com").stdout
        assert f"{name}_" in listed


def test_cargo_run_serves_the_checkout(corral):
    command = ["cargo", "run", "--release", "--", "serve", "files", "--read", "."]
    env = {**os.environ, "CORRAL_HOME": str(corral.home)}
    client = Client(StdioTransport(command, env, REPO, "pipes"), MODERN)
    try:
        found = client.start("tools/call", tour.JOB.call).result(timeout=1500)
    finally:
        client.close()
    assert "wit/plugin.wit" in text(found)


def test_install_from_git(cold_corral, install):
    """This installs the last commit, and not the working tree."""
    check_installed(cold_corral, install("--git", REPO.as_uri(), "corral-host"))


def test_install_from_the_package(cold_corral, install, tmp_path):
    options = ["--no-verify", "--allow-dirty", "--target-dir", tmp_path]
    cargo("package", "--package", "corral-host", *options, cwd=REPO)
    [archive] = (tmp_path / "package").glob("*.crate")
    # -m gives the files new times. With the archive's fixed ones, cargo would reuse an old build.
    subprocess.run(["tar", "-xmzf", archive], cwd=tmp_path, check=True)
    check_installed(cold_corral, install("--path", tmp_path / archive.stem))
