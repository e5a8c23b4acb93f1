"""Reads the examples out of the README and the docs."""

import re
import shlex

from .paths import REPO

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (REPO / "docs").glob("*.md"))]

Command = list[str]


def fenced(page: str) -> list[tuple[str, str]]:
    """The label and the text of each block."""
    text = (REPO / page).read_text(encoding="utf-8")
    return re.findall(r"^```(.*)\n((?s:.*?))^```$", text, re.MULTILINE)


def blocks(page: str, label: str) -> list[str]:
    return [text for found, text in fenced(page) if found == label]


def commands(page: str) -> list[list[Command]]:
    """The commands of each shell block, without their comments."""
    return [
        [shlex.split(line, comments=True) for line in block.splitlines()]
        for block in blocks(page, "sh")
    ]
