"""Small edits to component files."""

from pathlib import Path


def variant(component: Path, destination: Path) -> Path:
    """A copy that behaves the same but has another digest, so it is compiled anew."""
    name = destination.stem.encode()
    assert len(name) < 127, "a longer name needs a LEB128 length"
    custom_section = bytes([0, len(name) + 1, len(name)]) + name
    destination.write_bytes(component.read_bytes() + custom_section)
    return destination
