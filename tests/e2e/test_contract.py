"""The guest toolchains of other languages accept `wit/`."""

import ast
import subprocess
import sys
from pathlib import Path

from support.paths import NPM_BIN, REPO

EXPORTS = ["manifest", "tools", "resources", "prompts", "completion", "listings"]


def test_componentize_py_generates_bindings(tmp_path):
    tool = Path(sys.executable).with_name("componentize-py")
    subprocess.run([tool, "-d", REPO / "wit", "-w", "plugin", "bindings", tmp_path], check=True)

    # A WIT name that is a Python keyword would show as a syntax error.
    bindings = tmp_path / "wit_world"
    modules = {path: ast.parse(path.read_text()) for path in bindings.rglob("*.py")}
    exports = modules[bindings / "exports" / "__init__.py"]
    classes = {node.name.lower() for node in exports.body if isinstance(node, ast.ClassDef)}
    assert classes == set(EXPORTS)


def test_jco_generates_bindings(tmp_path):
    generate = [NPM_BIN / "jco", "guest-types", REPO / "wit", "-n", "plugin", "-o", tmp_path]
    subprocess.run(generate, check=True)

    world = tmp_path / "plugin.d.ts"
    subprocess.run(
        [NPM_BIN / "tsc", "--noEmit", "--strict", "--lib", "esnext", world],
        cwd=tmp_path,
        check=True,
    )
    for name in EXPORTS:
        assert f"corral:plugin/{name}@0.1.0" in world.read_text()
