"""Run a service on its ports in one process: accepting, limits, and changes of configuration."""

from __future__ import annotations

import asyncio
import errno
import os
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from time import monotonic
from typing import NamedTuple, Protocol, Self

from ungarble.display import escape
from ungarble.fetch.network import cause_of
from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import Address, Listener, ProxyOptions, is_among

BACKLOG = 2048  # a burst of new clients waits here rather than being dropped
ACCEPTED_AT_ONCE = 32  # then those who are being served get their turn
ACCEPT_RETRY = 0.1
# Seconds to wait after an early answer: closing with unread input would reset the answer away.
LINGER = 2
MOST_LINGERING = 64
SPARE_FILES = MOST_LINGERING + 32  # also the log, the loop's own, name look-ups and stored forms
NOTICE_INTERVAL = 60
MOST_NOTICES = 30  # in one interval

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_BIND_ADVICE = {
    errno.EADDRINUSE: "; stop what uses it, or choose another port",
    errno.EACCES: "; ports under 1024 need privileges",
    errno.EADDRNOTAVAIL: "; it is not an address of this machine",
}


class Port(NamedTuple):
    listener: Listener  # with the address that was really bound
    socket: socket.socket
    asked: Address  # which differs from that for port 0, and for a host name


class Setup(NamedTuple):
    """One configuration. It is picklable, for the workers."""

    title: str
    options: ProxyOptions
    service: Callable[[], Service]
    settings: dict[str, object]  # all that it was made from, to tell whether anything has changed


class Notices:
    """Lines for standard error, each once in a while: a fault may recur with every request."""

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._forget_at = 0.0

    def say(self, text: str) -> None:
        if (now := monotonic()) >= self._forget_at:
            self._recent, self._forget_at = set(), now + NOTICE_INTERVAL
        if text not in self._recent and len(self._recent) < MOST_NOTICES:
            self._recent.add(text)
            say(text)


@dataclass
class Context:
    """What the connections of one worker share. It follows the configuration."""

    options: ProxyOptions
    log: AccessLog
    listeners: dict[Address, Listener] = field(default_factory=dict)
    notices: Notices = field(default_factory=Notices)


class Service(Protocol):
    """One kind of proxy. Until it starts it must be picklable: each worker gets a copy."""

    def start(self, context: Context) -> None: ...

    def adopt(self, successor: Self) -> None:
        """Serve from now on as `successor` would, which is never started."""

    def refusal(self, is_busy: bool) -> bytes:
        """For a client that is one too many, or else is not allowed."""

    async def serve(self, client: socket.socket, host: str, listener: Listener) -> None:
        """Serve one client, and close its socket. Cancelled after `shutdown_timeout`."""

    def wind_down(self) -> None:
        """End each connection at the next place where nothing is cut."""


class Worker:
    """Accepts clients, and turns away those that it has no room or no permission for.

    Make it, and call it, in the event loop.
    """

    def __init__(self, service: Service, ports: list[Port], context: Context) -> None:
        self.stopping = asyncio.Event()
        self._service = service
        self._context = context
        self._accepting: dict[Address, tuple[socket.socket, asyncio.Task[None]]] = {}
        self._clients: set[asyncio.Task[None]] = set()
        self._refused: deque[socket.socket] = deque()
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            if os.name == "posix":  # a plain handler could miss a loop that is about to sleep
                loop.add_signal_handler(number, self.stopping.set)
            else:
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(self.stopping.set))
        service.start(context)
        self._listen_on(ports)

    def apply(self, setup: Setup | None, ports: list[Port]) -> None:
        """Follow a new configuration, if there is one, and reopen the log. No connection ends."""
        if setup is not None:
            self._context.options = setup.options
            self._service.adopt(setup.service())
            self._listen_on(ports)
        self._context.log.reopen(self._context.options)

    async def run(self) -> None:
        """Until `stopping` is set, and what is under way has ended."""
        await self.stopping.wait()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        accepting = [task for _, task in self._accepting.values()]
        self._listen_on([])
        await asyncio.wait(accepting)
        self._service.wind_down()
        if self._clients:
            await asyncio.wait(self._clients, timeout=self._context.options.shutdown_timeout)
        for task in self._clients:
            task.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    def _listen_on(self, ports: list[Port]) -> None:
        wanted = {port.listener.address: port for port in ports}
        self._context.listeners |= {address: port.listener for address, port in wanted.items()}
        self._capacity, self._when_full = _capacity(self._context.options)
        for address in self._accepting.keys() - wanted:
            self._accepting.pop(address)[1].cancel()
        for address, (_, server, _) in wanted.items():
            if address not in self._accepting:
                task = asyncio.create_task(self._accept(server, address))
                task.add_done_callback(partial(_close_port, server))
                self._accepting[address] = server, task
            elif server is not self._accepting[address][0]:  # another process has sent a copy
                server.close()

    async def _accept(self, server: socket.socket, address: Address) -> None:
        loop, context = asyncio.get_running_loop(), self._context
        server.setblocking(False)
        for number in count():
            try:
                client, (host, *_) = await loop.sock_accept(server)
            except ConnectionError:  # it left while it waited
                continue
            except OSError as error:
                context.notices.say(f"cannot accept clients: {error.strerror}")
                await asyncio.sleep(ACCEPT_RETRY)
                continue
            options = context.options
            if not (options.admits(host) or is_among(host, options.trust_forwarded)):
                self._turn_away(client, is_busy=False)
            elif len(self._clients) >= self._capacity:
                context.notices.say(self._when_full)
                self._turn_away(client, is_busy=True)
            else:
                with suppress(OSError):
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                listener = context.listeners[address]
                task = loop.create_task(self._service.serve(client, host, listener))
                self._clients.add(task)
                task.add_done_callback(self._clients.discard)
            if not number % ACCEPTED_AT_ONCE:
                await asyncio.sleep(0)

    def _turn_away(self, client: socket.socket, is_busy: bool) -> None:
        with suppress(OSError):
            client.send(self._service.refusal(is_busy))
            client.shutdown(socket.SHUT_WR)
        self._refused.append(client)
        asyncio.get_running_loop().call_later(LINGER, _close_refused, client)
        if len(self._refused) > MOST_LINGERING:
            _close_refused(self._refused.popleft())


def say(text: str) -> None:
    with suppress(OSError):  # nobody may be reading
        print(escape(f"ungarble: {text}"), file=sys.stderr, flush=True)


def _close_port(server: socket.socket, accepting: object) -> None:
    server.close()


def _close_refused(client: socket.socket) -> None:
    with client, suppress(OSError):
        client.recv(1 << 16)


def _capacity(options: ProxyOptions) -> tuple[int, str]:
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


def bind(listener: Listener) -> Port:
    try:
        found = socket.getaddrinfo(*listener.address, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        server = socket.create_server(address, family=family, backlog=BACKLOG)
    except UnicodeError:
        raise OSError(errno.EINVAL, "not a host name", str(listener.address)) from None
    except OSError as error:
        code = error.errno or 0
        cause = cause_of(error) + _BIND_ADVICE[code] if code in _BIND_ADVICE else error.strerror
        raise OSError(code, f"cannot listen: {cause}", str(listener.address)) from None
    bound = Address(*server.getsockname()[:2])
    return Port(listener._replace(address=bound), server, listener.address)


def ports_for(listeners: tuple[Listener, ...], present: list[Port]) -> list[Port]:
    """Those of `present` that are still asked for, and new ones. After an OSError none is new."""
    ports, spare = [], present.copy()
    with ExitStack() as new:
        for listener in listeners:
            same = [port for port in spare if port.asked == listener.address]
            # Of several ports 0, each stays with its encoding if it can.
            if port := min(
                same, key=lambda it: it.listener.target != listener.target, default=None
            ):
                spare.remove(port)
                ports.append(port._replace(listener=port.listener._replace(target=listener.target)))
            else:
                ports.append(bind(listener))
                new.enter_context(ports[-1].socket)
        new.pop_all()
    return ports
