"""Runs once, at build time. Each call starts from a snapshot of the memory that this leaves."""

import ast
import contextlib
import gc
import importlib
import importlib.util
import mimetypes
import os
import sys

from .. import _contract
from .._plugin import Plugin
from . import bundle, description, event_loop, exports, for_urllib, randomness, tracebacks

_NOBODY = 65534

#: The standard library imports these inside functions. Any module can be imported in a call, but
#: it is then compiled in every call.
_OFTEN_LATE = (
    "_colorize",
    "_strptime",
    "copy",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.unicode_escape",
    "encodings.utf_16",
    "encodings.utf_16_be",
    "encodings.utf_16_le",
    "encodings.utf_8_sig",
    "heapq",
    "importlib.resources._adapters",
    "importlib.readers",
    "netrc",
    "unicodedata",
    "zoneinfo",
)


def start(version: str, summary: str | None, sources: list[str]) -> None:
    """`sources` are the paths of the project's own modules."""
    _contract.set_building(True)
    bundle.capture()
    _fit_libraries()
    with randomness.watching():
        plugin = getattr(importlib.import_module("plugin"), "plugin", None)
        for source in sources:
            _import_ahead(source)
    if not isinstance(plugin, Plugin):
        raise TypeError('plugin.py must have a global such as `plugin = corral.Plugin("notes")`')
    exports.Served.plugin = plugin
    exports.Served.description = description.describe(plugin, version, summary)
    bundle.serve_imports()
    os.environ.clear()
    _contract.set_building(False)
    # A collection would otherwise write to, and so copy, every page of the snapshot.
    gc.collect()
    gc.freeze()


def _fit_libraries() -> None:
    os.environ["PYTHONTZPATH"] = f"{bundle.PROJECT}/tzdata/zoneinfo"
    for name in _OFTEN_LATE:
        importlib.import_module(name)
    # Done in a call, this would search /etc and be reported as a denial.
    mimetypes.init()
    # WASI has no users, but libraries that take any other system for Unix import these.
    for name in ("getuid", "geteuid", "getgid", "getegid"):
        setattr(os, name, lambda: _NOBODY)
    tracebacks.install()
    event_loop.install()
    for_urllib.install()
    for library in ("requests", "httpx"):
        if importlib.util.find_spec(library):
            importlib.import_module(f"{__package__}.for_{library}").install()


def _import_ahead(source: str) -> None:
    """Imports what the functions of a module in use would import in each call."""
    path = f"{bundle.PROJECT}/{source}"
    name = source.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    if name not in sys.modules:
        return
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    functions = [node for node in ast.walk(ast.parse(bundle.read(path))) if isinstance(node, kinds)]
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            # If it fails, it does so again in the call, where the author may be handling that.
            with contextlib.suppress(Exception):
                code = compile(ast.Module([node], []), path, "exec")
                exec(code, {"__name__": name, "__package__": sys.modules[name].__package__})
