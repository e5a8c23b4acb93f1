"""An asyncio loop that waits on WASI. The standard one needs a socket pair and threads."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from corral_wit.imports import monotonic_clock, poll

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class _Selector:
    def __init__(self) -> None:
        self.waiting: dict[asyncio.Future[None], poll.Pollable] = {}

    def select(self, timeout: float | None) -> list[asyncio.Future[None]]:
        futures, pollables = list(self.waiting), list(self.waiting.values())
        if timeout == 0:
            return [future for future in futures if self.waiting[future].ready()]
        if timeout is not None:
            with monotonic_clock.subscribe_duration(int(timeout * 1e9)) as timer:
                ready = poll.poll([*pollables, timer])
        elif pollables:
            ready = poll.poll(pollables)
        else:
            raise RuntimeError("every task is waiting for something that cannot happen")
        return [futures[index] for index in ready if index < len(futures)]


class Loop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = _Selector()

    async def wait_for(self, pollable: poll.Pollable) -> None:
        future: asyncio.Future[None] = self.create_future()
        self._selector.waiting[future] = pollable
        try:
            await future
        finally:
            del self._selector.waiting[future]

    def run_in_executor(
        self, executor: Any, func: Callable[[*Arguments], T], *args: *Arguments
    ) -> asyncio.Future[T]:
        """Runs it at once, as there are no threads."""
        future: asyncio.Future[T] = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _process_events(self, ready: list[asyncio.Future[None]]) -> None:
        for future in ready:
            if not future.done():
                future.set_result(None)

    def _write_to_self(self) -> None:
        """There is no other thread to wake this one."""


def install() -> None:
    vars(asyncio)["new_event_loop"] = vars(asyncio.events)["new_event_loop"] = Loop
