"""Components written as text, for shapes that no compiler gives."""

from pathlib import Path

import wasmtime


def assemble(text: str, destination: Path) -> Path:
    destination.write_bytes(wasmtime.wat2wasm(text))
    return destination


def component(fields: str = "", run: str = "local.get $n", before: str = "", link: str = "") -> str:
    """A plain component with one function, `run(n: s32) -> s32`.

    `fields` go in its core module, `before` ahead of that module, and `link` in its instantiation.
    """
    return f"""(component
        {before}
        (core module $main
            {fields}
            (func (export "run") (param $n i32) (result i32) {run}))
        (core instance $main (instantiate $main {link}))
        (func (export "run") (param "n" s32) (result s32)
            (canon lift (core func $main "run"))))"""
