"""What a part of the benchmark is given to work with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from samples import Samples

T = TypeVar("T")

#: Seconds beyond a sample's own time, before a silent server counts as stuck.
PATIENCE = 300


class ServerError(Exception):
    """A server gave a wrong reply, or none."""


@dataclass(frozen=True)
class Plan:
    rounds: int
    #: The length of a sample under load.
    seconds: float
    #: Shrinks the largest inputs, for a run that only shows that the benchmark works.
    quick: bool
    #: The keys of `SERVERS` to measure.
    servers: list[str]
    #: Empty, and removed after the part.
    folder: Path
    samples: Samples

    def turns(self, peers: Sequence[T]) -> Iterator[list[T]]:
        """The peers' order in each round. It rotates, so that none always runs first."""
        for turn in range(self.rounds if peers else 0):
            shift = turn % len(peers)
            yield [*peers[shift:], *peers[:shift]]

    def subfolder(self, name: str) -> Path:
        folder = self.folder / name
        folder.mkdir(parents=True)
        return folder
