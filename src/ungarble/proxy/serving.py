"""Run a service on its ports until told to stop, in one process or several."""

from __future__ import annotations

import asyncio
import errno
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.context import SpawnProcess
from typing import NamedTuple, Protocol

from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import Address, Listener, Options, is_among

BACKLOG = 2048  # a burst of new clients waits here rather than being dropped

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_BIND_ADVICE = {
    errno.EADDRINUSE: "; stop what uses it, or choose another port",
    errno.EACCES: "; ports under 1024 need privileges",
    errno.EADDRNOTAVAIL: "; it is not an address of this machine",
}


class Port(NamedTuple):
    listener: Listener  # with the address that was really bound
    socket: socket.socket


class Context:
    """What the connections of one worker share."""

    def __init__(self, options: Options, log: AccessLog) -> None:
        self.options = options
        self.log = log
        self._connections = 0

    def allows(self, client: str) -> bool:
        return not self.options.allow or is_among(client, self.options.allow)

    def admit(self, client: str) -> bool:
        """Whether to serve a new connection. If so, call `leave` when it ends."""
        if not self.allows(client) or self._connections >= self.options.max_connections:
            return False
        self._connections += 1
        return True

    def leave(self) -> None:
        self._connections -= 1


class Service(Protocol):
    """One kind of proxy. Until it starts it must be picklable: each worker gets a copy."""

    async def start(self, ports: list[Port], context: Context) -> None: ...

    async def stop(self) -> None:
        """Accept no more, and let what is under way finish, for `shutdown_timeout` at most."""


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
    await service.start(ports, context)
    ready()
    await stopping.wait()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
    await service.stop()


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
