"""Each config in the README and the docs is one that the binary accepts."""

import re
import tomllib

import pytest

from support.config import to_toml
from support.paths import REPO

EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
    # That is a Cargo manifest.
    if "[package]" not in example
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_parses(corral, example, web, tmp_path):
    # The services that an example names are replaced by ones of the test's own.
    example = re.sub('(?m)^otlp = ".*"', f'otlp = "{web.url}"', example)
    corral.env["DATABASE_URL"] = f"postgres://corral@/corral?host={tmp_path}"
    config = tomllib.loads(example)
    plugins = config.get("plugins", {}).values()
    if not all("source" in plugin for plugin in plugins):
        # It continues an earlier example.
        for plugin in plugins:
            plugin.setdefault("source", "./earlier.wasm")
        example = to_toml(config)
    corral.configure(example)

    # A bad config stops the server, while a missing file or folder only leaves its plugin out.
    client = corral.serve(handshake=False)
    assert client.handshake()["serverInfo"]["name"] == "corral"
    assert client.close() == 0
