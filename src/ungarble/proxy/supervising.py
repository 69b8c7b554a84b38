"""A proxy's life: its ports, its workers, and the signals that change or end it.

One worker runs in this process. Several are processes of their own, each with a pipe from here:
it brings changes of configuration, and its closing stops the worker, so that none outlives this
process, however that ends.
"""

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
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from time import monotonic

from ungarble.display import escape
from ungarble.fetch import network
from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import ProxyOptions
from ungarble.proxy.serving import (
    STOP_SIGNALS,
    Context,
    Port,
    Service,
    Setup,
    Worker,
    ports_for,
    say,
)

# Of workers that die, so many are replaced within so many seconds. More have to wait.
MOST_REPLACED, REPLACING_INTERVAL = 5, 30

_HANG_UP, _STOP = b"h", b"s"  # from the signal handlers
_READY, _RELOADED = "ready", "reloaded"  # from a worker
LONGEST_RELOAD = 10  # seconds that a worker is waited for, before the change is announced


class WorkerLostError(RuntimeError):
    """A worker process ended before it had begun to serve."""


def serve(setup: Setup, load: Callable[[], Setup]) -> None:
    """Returns after SIGTERM or SIGINT. At SIGHUP, `load` gives the configuration or ValueError."""
    if setup.options.workers > 1 and os.name != "posix":  # only one loop can own a socket there
        raise OSError(errno.EINVAL, "on Windows, processes cannot share a port", "--workers")
    _allow_many_descriptors()
    configuration = _Configuration(setup, load)
    with closing(configuration):
        with closing(AccessLog(setup.options)) as log:  # a bad path stops us before any worker
            if setup.options.workers == 1:
                network.run_loop(_serve_here(configuration, log))
                return
        with closing(_Supervisor(configuration)) as supervisor:
            supervisor.run()


class _Configuration:
    """The setup in force, and its open ports."""

    def __init__(self, setup: Setup, load: Callable[[], Setup]) -> None:
        self.setup = setup
        self.ports = ports_for(setup.options.listeners, [])
        self._load = load

    def announce(self, how: str = "listening") -> None:
        where = ", ".join(f"{each.address} ({each.label})" for each, _, _ in self.ports)
        count = self.setup.options.workers
        workers = f", with {count} workers" if count > 1 else ""
        line = f"ungarble proxy {self.setup.title}: {how} on {where}{workers}"
        with suppress(OSError):
            print(escape(line), file=sys.stderr, flush=True)

    def reload(self) -> Setup | None:
        """The new setup; None if it is the same, or cannot be used. All of it holds, or none."""
        try:
            setup = self._load()
            if setup.settings == self.setup.settings:
                return None
            if setup.options.workers != self.setup.options.workers:
                raise ValueError("a change of `workers` needs a restart")
            AccessLog(setup.options).close()
            self.ports = ports_for(setup.options.listeners, self.ports)
        except (ValueError, OSError) as error:
            cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            say(f"the configuration stays as it was: {cause}")
            return None
        self.setup = setup
        return setup

    def close(self) -> None:
        for port in self.ports:
            port.socket.close()


async def _serve_here(configuration: _Configuration, log: AccessLog) -> None:
    def hang_up() -> None:
        setup = None if worker.stopping.is_set() else configuration.reload()
        worker.apply(setup, configuration.ports)
        if setup:
            configuration.announce("reloaded, listening")

    first = configuration.setup
    worker = Worker(first.service(), configuration.ports, Context(first.options, log))
    if os.name == "posix":
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hang_up)
    configuration.announce()
    await worker.run()


class _Supervisor:
    def __init__(self, configuration: _Configuration) -> None:
        self._configuration = configuration
        self._service = configuration.setup.service()  # never started: workers get copies
        self._workers: dict[Connection, BaseProcess] = {}
        self._replaced: deque[float] = deque(maxlen=MOST_REPLACED)
        self._alarm, self._ring = socket.socketpair()

    def run(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: self._ring.send(_STOP))
        signal.signal(signal.SIGHUP, lambda *_: self._ring.send(_HANG_UP))
        wanted = self._configuration.setup.options.workers
        if not all(map(_has_answered, [self._start() for _ in range(wanted)])):
            raise WorkerLostError("a worker process could not start; the rest were stopped")
        self._configuration.announce()
        while True:
            pause = self._pause() if len(self._workers) < wanted else None
            ready = wait([self._alarm, *self._workers], pause)
            if self._alarm in ready:
                if _STOP in self._alarm.recv(4096):
                    return
                self._hang_up()
                continue
            for pipe in [each for each in self._workers if each in ready]:
                if not _has_answered(pipe):
                    self._bury(pipe)
            if len(self._workers) < wanted and not self._pause():
                self._replaced.append(monotonic())
                self._start()

    def close(self) -> None:
        self._configuration.close()
        for pipe in self._workers:
            pipe.close()
        for worker in self._workers.values():
            worker.join()

    def _start(self) -> Connection:
        spawning, configuration = multiprocessing.get_context("spawn"), self._configuration
        ours, theirs = spawning.Pipe()
        arguments = self._service, configuration.ports, configuration.setup.options, theirs
        worker = spawning.Process(target=_work, args=arguments)
        worker.start()
        theirs.close()
        self._workers[ours] = worker
        return ours

    def _bury(self, pipe: Connection) -> None:
        worker = self._workers.pop(pipe)
        pipe.close()
        worker.join()
        code, pause = worker.exitcode or 0, self._pause()
        how = f"by signal {-code}" if code < 0 else f"with status {code}"
        when = f" in {pause:.0f} s, since workers keep dying" if pause else ""
        say(f"worker {worker.pid} ended {how}; starting another{when}")

    def _pause(self) -> float:
        """Seconds until the next worker may be started."""
        if len(self._replaced) < MOST_REPLACED:
            return 0
        return max(self._replaced[0] + REPLACING_INTERVAL - monotonic(), 0)

    def _hang_up(self) -> None:
        configuration = self._configuration
        before, setup = configuration.ports, configuration.reload()
        if setup:
            self._service.adopt(setup.service())
        for pipe in self._workers:
            with suppress(OSError):  # it has died, as `run` will see
                pipe.send((setup, configuration.ports if setup else []))
        for dropped in {port.socket for port in before} - {p.socket for p in configuration.ports}:
            dropped.close()
        if setup:
            for pipe in self._workers:
                while pipe.poll(LONGEST_RELOAD) and _answer(pipe) == _READY:  # from a new one
                    pass
            configuration.announce("reloaded, listening")


def _answer(pipe: Connection) -> object:
    """None if the worker has died."""
    try:
        return pipe.recv()
    except (EOFError, OSError):
        return None


def _has_answered(pipe: Connection) -> bool:
    return _answer(pipe) is not None


def _work(service: Service, ports: list[Port], options: ProxyOptions, pipe: Connection) -> None:
    async def work(log: AccessLog) -> None:
        worker = Worker(service, ports, Context(options, log))
        arguments = worker, asyncio.get_running_loop(), pipe
        threading.Thread(target=_follow_parent, args=arguments, daemon=True).start()
        await worker.run()

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it is for the parent to follow
    with closing(AccessLog(options)) as log:
        network.run_loop(work(log))


def _follow_parent(worker: Worker, loop: asyncio.AbstractEventLoop, pipe: Connection) -> None:
    async def apply(setup: Setup | None, ports: list[Port]) -> None:
        if not worker.stopping.is_set():
            worker.apply(setup, ports)

    with suppress(RuntimeError):  # the loop has ended
        with suppress(EOFError, OSError):
            pipe.send(_READY)
            while True:
                setup, ports = pipe.recv()
                asyncio.run_coroutine_threadsafe(apply(setup, ports), loop).result()
                if setup:
                    pipe.send(_RELOADED)
        loop.call_soon_threadsafe(worker.stopping.set)


def _allow_many_descriptors() -> None:
    """The usual soft limit of 1,024 would stop a proxy at 500 clients."""
    if os.name == "posix":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS reports a hard limit that it does not grant
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
