"""Descriptions from docstrings in Google's, Sphinx's or NumPy's style."""

import inspect
import re
from typing import NamedTuple

_NAMING = "Args|Arguments|Parameters|Attributes"
_GOOGLE = re.compile(rf"^(?:{_NAMING}):\n((?:(?:[ \t]+.*)?\n)*)", re.MULTILINE)
_GOOGLE_ENTRY = re.compile(r"^(\w+)(?: \(.*?\))?:(.*\n(?:(?:[ \t]+.*)?\n)*)", re.MULTILINE)
_NUMPY = re.compile(rf"^(?:{_NAMING})\n-+\n((?:(?!.*\n-+\n).*\n)*)", re.MULTILINE)
_NUMPY_ENTRY = re.compile(r"^(\w+)(?: *:.*)?\n((?:[ \t]+.*\n)+)", re.MULTILINE)
_SPHINX = re.compile(r"^:(param|ivar|type) (?:[^:\n]* )?(\w+):(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)


class Docstring(NamedTuple):
    #: All but the part about parameters.
    description: str | None
    parameters: dict[str, str]


def parse(text: str | None) -> Docstring:
    text = inspect.cleandoc(text or "") + "\n"
    entries = [(name, said) for field, name, said in _SPHINX.findall(text) if field != "type"]
    for section in _GOOGLE.findall(text):
        entries += _GOOGLE_ENTRY.findall(inspect.cleandoc("\n" + section) + "\n")
    for section in _NUMPY.findall(text):
        entries += _NUMPY_ENTRY.findall(section)
    for pattern in (_GOOGLE, _NUMPY, _SPHINX):
        text = pattern.sub("", text)
    return Docstring(text.strip() or None, {name: " ".join(said.split()) for name, said in entries})
