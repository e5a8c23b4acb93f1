"""Each config in the README and the docs loads, with all its plugins."""

import re
import tomllib

import pytest

from support import manual, wat
from support.config import to_toml

EXAMPLES = [
    pytest.param(example, id=f"{page}-{number}")
    for page in manual.PAGES
    for number, example in enumerate(manual.blocks(page, "toml"))
    # That is a Cargo manifest.
    if "[package]" not in example
]

#: The tools that the examples' rules name.
TOOLS = ("search", "list-notes", "delete")


def stand_in():
    exports = [f'(func (export "{tool}") (canon lift (core func $main "run")))' for tool in TOOLS]
    return f"""(component
        (core module $main (func (export "run")))
        (core instance $main (instantiate $main))
        {" ".join(exports)})"""


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_loads(corral, example, web, tmp_path):
    # The services, folders and components that an example names are replaced by the test's own.
    example = re.sub('(?m)^(otlp|issuer) = ".*"', rf'\1 = "{web.url}"', example)
    example = example.replace("/srv/", f"{tmp_path}/")
    for folder in (corral.cwd / "docs", corral.cwd / "notes", tmp_path / "docs", tmp_path / "home"):
        folder.mkdir()
    corral.env["DATABASE_URL"] = f"postgres://corral@/corral?host={tmp_path}"
    corral.env["NOTES_TOKEN"] = "for-the-example"

    config = tomllib.loads(example)
    plugins = config.get("plugins", {})
    if not all("source" in plugin for plugin in plugins.values()):
        # It continues an earlier example.
        for plugin in plugins.values():
            plugin.setdefault("source", "./earlier.wasm")
        example = to_toml(config)
    for plugin in plugins.values():
        if plugin["source"].endswith(".wasm"):
            wat.assemble(stand_in(), corral.home / plugin["source"])
    corral.configure(example)

    client = corral.serve()
    assert {tool.partition("_")[0] for tool in client.tools()} == set(plugins)
    assert client.close() == 0
