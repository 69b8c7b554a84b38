"""One limit on the memory of all the bodies that are being received."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

SHARED_BYTES = 32 * 1024 * 1024
# Nearly every page is smaller, and so never waits for the large ones.
FREE_BYTES = 1024 * 1024


class MemoryBudget:
    """When it is spent, one body may grow on to its own limit, and the other large ones wait."""

    def __init__(self) -> None:
        self._bodies: set[BytesIO] = set()
        self._overdrawn: BytesIO | None = None
        self._freed = asyncio.Event()

    @contextmanager
    def body(self) -> Iterator[BytesIO]:
        with BytesIO() as body:  # closed, or an error's traceback would keep its bytes
            self._bodies.add(body)
            try:
                yield body
            finally:
                self._bodies.remove(body)
                if self._overdrawn is body:
                    self._overdrawn = None
                self._freed.set()

    def has_room(self, body: BytesIO) -> bool:
        if body.tell() < FREE_BYTES or sum(each.tell() for each in self._bodies) < SHARED_BYTES:
            return True
        self._overdrawn = self._overdrawn or body
        return self._overdrawn is body

    async def wait_for_room(self, body: BytesIO) -> None:
        while not self.has_room(body):
            self._freed.clear()
            await self._freed.wait()
