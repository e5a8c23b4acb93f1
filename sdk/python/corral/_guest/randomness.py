"""Gives fresh seeds to generators that were made at build time, which every call would share."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

#: By identity. componentize-py itself reseeds the generator behind `random.random`.
stale: dict[int, random.Random] = {}


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """Notes the generators that take their seed from the system. One given a seed keeps it."""
    real = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            stale[id(self)] = self
        else:
            stale.pop(id(self), None)
        real(self, a, version)

    generator: Any = random.Random
    generator.seed = seed
    try:
        yield
    finally:
        generator.seed = real


def reseed() -> None:
    while stale:
        stale.popitem()[1].seed()
