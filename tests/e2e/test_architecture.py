"""The host's modules are those of docs/architecture.md, and depend on each other in its order."""

import re

from support.paths import REPO

SOURCE = REPO / "host" / "src"


def documented():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (REPO / "docs" / "architecture.md").read_text())
    return [name for row in rows for name in re.findall(r"`(\w+)`", row)]


def files():
    """Each source file, with its module."""
    for file in SOURCE.rglob("*.rs"):
        module = file.relative_to(SOURCE).parts[0].removesuffix(".rs")
        if module not in ("lib", "main"):
            yield module, file


def test_every_module_is_documented_once():
    assert sorted(documented()) == sorted({module for module, _ in files()})


def test_a_module_uses_only_those_below_it():
    order = documented()
    for module, file in files():
        paths = " ".join(re.findall(r"crate::(\w+|\{[^}]*\})", file.read_text()))
        assert set(re.findall(r"\w+", paths)) <= set(order[order.index(module) :]), file


def test_only_the_runtime_and_its_imports_use_wasmtime():
    users = {module for module, file in files() if "wasmtime" in file.read_text()}
    assert users == {"runtime", "capabilities", "contract"}
