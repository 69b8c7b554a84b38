"""A large file on the web, read as it arrives. A broken transfer goes on where it stopped."""

import asyncio
import io
import re
from collections.abc import AsyncGenerator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, TypeVar

from ungarble.fetch import crawler
from ungarble.fetch.client import Fetcher, FetchError, FetchResponse, request_for
from ungarble.fetch.options import FetchOptions

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

T = TypeVar("T")

# A lost archive is thousands of pages, so it gets more patience than one.
_RETRIES_FACTOR = 2
# Up to here, reading on is quicker than a new request.
_SHORT_SKIP = 1024 * 1024
_RANGE = re.compile(r"bytes (\d{1,18})-\d+/(\d{1,18}|\*)")


class _PassingError(FetchError):
    wait = 0.0


class RemoteFile(io.RawIOBase):
    """Seekable, though slowly where the server takes no range requests. Raises FetchError."""

    def __init__(self, url: str, options: FetchOptions) -> None:
        self._url, self._options = url, options
        self._runner, self._thread = asyncio.Runner(), ThreadPoolExecutor(1)
        self._chunks: AsyncGenerator[bytes] | None = None
        self._chunk, self._chunk_start, self._position = b"", 0, 0
        self.size: int | None = None  # these two are known after the first read
        self.version = ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self.size is None:
            raise FetchError("the server does not say how large the file is")
        self._position = max(0, offset + (0, self._position, self.size or 0)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self.size is not None and self._position >= self.size:
            return 0
        if not 0 <= self._position - self._chunk_start < len(self._chunk):
            self._run(self._reach_position())
        start, target = self._position - self._chunk_start, memoryview(buffer)
        piece = self._chunk[start : start + len(target)]
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._run(self._hang_up())
            self._thread.submit(self._runner.close)
            self._thread.shutdown()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        """In a thread, since a notebook or a Dask worker has an event loop in this one."""
        return self._thread.submit(self._runner.run, work).result()

    async def _hang_up(self) -> None:
        chunks, self._chunks = self._chunks, None
        if chunks is not None:
            await chunks.aclose()

    async def _reach_position(self) -> None:
        reached = self._chunk_start + len(self._chunk)
        if not reached <= self._position <= reached + _SHORT_SKIP:
            await self._hang_up()
        retry = 0
        while True:
            if self._chunks is None:
                self._chunks = self._transfer(self._position)
                self._chunk, self._chunk_start = b"", self._position
            try:
                chunk = await anext(self._chunks, b"")
            except FetchError as error:
                self._chunks = None
                await self._wait_to_retry(error, retry)
                retry += 1
                continue
            self._chunk_start, self._chunk = self._chunk_start + len(self._chunk), chunk
            if not chunk or self._position < self._chunk_start + len(chunk):
                return

    async def _wait_to_retry(self, error: FetchError, retry: int) -> None:
        asked = error.wait if isinstance(error, _PassingError) else 0
        if not (isinstance(error, _PassingError) or crawler.is_broken_connection(error)):
            raise error
        if retry >= _RETRIES_FACTOR * self._options.retries or asked > crawler.LONGEST_WAIT:
            raise FetchError(f"{error}; run the same command again later") from error
        await asyncio.sleep(max(asked, crawler.back_off(retry)))

    async def _transfer(self, start: int) -> AsyncGenerator[bytes]:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        async with (
            Fetcher(self._options) as fetcher,
            fetcher.open(request_for(self._url), **headers) as response,
            aclosing(response.chunks()) as chunks,
        ):
            response.deadline.reschedule(None)  # the time limit is for each silence
            at = self._first_offset(response, start)
            while chunk := await self._next_chunk(chunks):
                if wanted := chunk[max(start - at, 0) :]:
                    yield wanted
                at += len(chunk)
            if self.size is not None and at < self.size:
                raise _PassingError("the server sent only a part of the file")

    async def _next_chunk(self, chunks: AsyncGenerator[bytes]) -> bytes:
        try:
            async with asyncio.timeout(self._options.timeout):
                return await anext(chunks, b"")
        except TimeoutError as error:
            raise _PassingError(f"no data for {self._options.timeout:g} seconds") from error

    def _first_offset(self, response: FetchResponse, start: int) -> int:
        """Where in the file the body begins. Notes the file's size and version."""
        page = response.page(b"")
        if not page.succeeded:
            cause = f"the server answered HTTP {page.status} {page.reason}".strip()
            if page.status < 500 and page.status not in crawler.PASSING_STATUSES:
                raise FetchError(cause)
            error = _PassingError(cause)
            error.wait = crawler.retry_after(page)
            raise error
        span = _RANGE.match(page.header("Content-Range") or "") if page.status == 206 else None
        version = page.header("ETag") or page.header("Last-Modified") or ""
        if (self.version and version != self.version) or (span and int(span[1]) > start):
            raise FetchError("the file changed on the server while it was read")
        self.version = version
        if span is None:
            self.size = response.content_length
        elif span[2] != "*":
            self.size = int(span[2])
        return int(span[1]) if span else 0
