"""Run a service on its ports until told to stop, in one process or several."""

from __future__ import annotations

import asyncio
import errno
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count
from multiprocessing.connection import Connection, wait
from multiprocessing.context import SpawnProcess
from time import monotonic
from typing import NamedTuple, Protocol

from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import Address, Listener, Options, is_among

BACKLOG = 2048  # a burst of new clients waits here rather than being dropped
ACCEPTED_AT_ONCE = 32  # then those who are being served get their turn
ACCEPT_RETRY = 0.1
# Seconds to wait after an early answer: closing with unread input would reset the answer away.
LINGER = 2
MOST_LINGERING = 64
SPARE_FILES = MOST_LINGERING + 32  # also the log, the loop's own, name look-ups and stored forms
WARNING_INTERVAL = 60

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_BIND_ADVICE = {
    errno.EADDRINUSE: "; stop what uses it, or choose another port",
    errno.EACCES: "; ports under 1024 need privileges",
    errno.EADDRNOTAVAIL: "; it is not an address of this machine",
}


class Port(NamedTuple):
    listener: Listener  # with the address that was really bound
    socket: socket.socket


class Context(NamedTuple):
    """What the connections of one worker share."""

    options: Options
    log: AccessLog


class Service(Protocol):
    """One kind of proxy. Until it starts it must be picklable: each worker gets a copy."""

    def start(self, context: Context) -> None: ...

    def refusal(self, is_busy: bool) -> bytes:
        """For a client that is one too many, or else is not allowed."""

    async def serve(self, client: socket.socket, host: str, listener: Listener) -> None:
        """Serve one client, and close its socket. Cancelled after `shutdown_timeout`."""

    def wind_down(self) -> None:
        """End each connection at the next place where nothing is cut."""


class _Worker:
    """Accepts clients, and turns away those that it has no room or no permission for."""

    def __init__(self, service: Service, options: Options) -> None:
        self._service = service
        self._options = options
        self._capacity, self._when_full = _capacity(options)
        self._clients: set[asyncio.Task[None]] = set()
        self._refused: deque[socket.socket] = deque()
        self._next_warning = 0.0

    async def accept(self, port: Port) -> None:
        loop = asyncio.get_running_loop()
        port.socket.setblocking(False)
        for number in count():
            try:
                client, (host, *_) = await loop.sock_accept(port.socket)
            except ConnectionError:  # it left while it waited
                continue
            except OSError as error:
                self._warn(f"cannot accept clients: {error.strerror}")
                await asyncio.sleep(ACCEPT_RETRY)
                continue
            if self._options.allow and not is_among(host, self._options.allow):
                self._turn_away(client, is_busy=False)
            elif len(self._clients) >= self._capacity:
                self._warn(self._when_full)
                self._turn_away(client, is_busy=True)
            else:
                with suppress(OSError):
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                task = loop.create_task(self._service.serve(client, host, port.listener))
                self._clients.add(task)
                task.add_done_callback(self._clients.discard)
            if not number % ACCEPTED_AT_ONCE:
                await asyncio.sleep(0)

    async def finish(self) -> None:
        self._service.wind_down()
        if self._clients:
            await asyncio.wait(self._clients, timeout=self._options.shutdown_timeout)
        for task in self._clients:
            task.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    def _turn_away(self, client: socket.socket, is_busy: bool) -> None:
        with suppress(OSError):
            client.send(self._service.refusal(is_busy))
            client.shutdown(socket.SHUT_WR)
        self._refused.append(client)
        asyncio.get_running_loop().call_later(LINGER, _close_refused, client)
        if len(self._refused) > MOST_LINGERING:
            _close_refused(self._refused.popleft())

    def _warn(self, text: str) -> None:
        if (now := monotonic()) >= self._next_warning:
            self._next_warning = now + WARNING_INTERVAL
            print(f"ungarble: {text}", file=sys.stderr, flush=True)


def _close_refused(client: socket.socket) -> None:
    with client, suppress(OSError):
        client.recv(1 << 16)


def _capacity(options: Options) -> tuple[int, str]:
    """How many clients a worker can serve, and what to say when it has that many."""
    most, remedy = options.max_connections, "--max-connections"
    if os.name == "posix":
        import resource

        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        room = max((files - SPARE_FILES - len(options.listeners)) // 2, 1)  # and one to the server
        if files != resource.RLIM_INFINITY and room < most:
            most, remedy = room, f"the limit of {files:,} open files (ulimit -n)"
    return (
        most,
        f"turning clients away, since {most:,} are connected; to serve more, raise {remedy}",
    )


class WorkerLostError(RuntimeError):
    """A worker process ended unasked."""


def bind(listener: Listener) -> Port:
    try:
        found = socket.getaddrinfo(*listener.address, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        server = socket.create_server(address, family=family, backlog=BACKLOG)
    except UnicodeError:
        raise OSError(errno.EINVAL, "not a host name", str(listener.address)) from None
    except OSError as error:
        code = error.errno or 0
        cause = os.strerror(code) + _BIND_ADVICE[code] if code in _BIND_ADVICE else error.strerror
        raise OSError(code, f"cannot listen: {cause}", str(listener.address)) from None
    return Port(listener._replace(address=Address(*server.getsockname()[:2])), server)


def serve(service: Service, ports: list[Port], options: Options, ready: Callable[[], None]) -> None:
    """Returns after SIGTERM or SIGINT. SIGHUP reopens the access log."""
    _allow_many_descriptors()
    with closing(AccessLog(options)) as log:  # a bad path is reported before any worker starts
        if options.workers == 1:
            asyncio.run(_run(service, ports, Context(options, log), ready))
            return
    _supervise(service, ports, options, ready)


async def _run(
    service: Service, ports: list[Port], context: Context, ready: Callable[[], None]
) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    if os.name == "posix":  # a plain handler could miss a loop that is about to sleep
        for number in _STOP_SIGNALS:
            loop.add_signal_handler(number, stopping.set)
        loop.add_signal_handler(signal.SIGHUP, context.log.reopen)
    else:
        _on_stop_signal(lambda: loop.call_soon_threadsafe(stopping.set))
    service.start(context)
    worker = _Worker(service, context.options)
    accepting = [loop.create_task(worker.accept(port)) for port in ports]
    ready()
    await stopping.wait()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
    for task in accepting:
        task.cancel()
    await asyncio.wait(accepting)
    for port in ports:
        port.socket.close()
    await worker.finish()


def _on_stop_signal(stop: Callable[[], object]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop())


def _allow_many_descriptors() -> None:
    """The usual soft limit of 1,024 would stop a proxy at 500 clients."""
    if os.name == "posix":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS reports a hard limit that it does not grant
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _supervise(
    service: Service, ports: list[Port], options: Options, ready: Callable[[], None]
) -> None:
    """A worker stops when its pipe closes, so none outlives this process, however that ends."""
    spawning = multiprocessing.get_context("spawn")
    alarm, ring = socket.socketpair()
    workers: list[SpawnProcess] = []
    pipes: list[Connection] = []
    _on_stop_signal(lambda: ring.send(b"!"))
    if os.name == "posix":
        signal.signal(signal.SIGHUP, lambda *_: _hang_up(workers))
    try:
        for _ in range(options.workers):
            ours, theirs = spawning.Pipe()
            pipes.append(ours)
            worker = spawning.Process(target=_work, args=(service, ports, options, theirs))
            worker.start()
            workers.append(worker)
            theirs.close()
        for pipe in pipes:
            pipe.recv_bytes()
        ready()
        if alarm not in wait([alarm, *(worker.sentinel for worker in workers)]):
            raise EOFError
    except EOFError:
        raise WorkerLostError(
            "a worker process ended unexpectedly; the rest were stopped"
        ) from None
    finally:
        for port in ports:
            port.socket.close()
        for pipe in pipes:
            pipe.close()
        for worker in workers:
            worker.join()


def _hang_up(workers: list[SpawnProcess]) -> None:
    for worker in workers:
        if worker.pid is not None:
            os.kill(worker.pid, signal.SIGHUP)


def _work(service: Service, ports: list[Port], options: Options, pipe: Connection) -> None:
    def stop_with_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.send_bytes(b"ready")
            pipe.recv_bytes()
        os.kill(os.getpid(), signal.SIGTERM)

    watcher = threading.Thread(target=stop_with_parent, daemon=True)
    with closing(AccessLog(options)) as log:
        asyncio.run(_run(service, ports, Context(options, log), watcher.start))
