"""Start the proxy and real servers on loopback, and stop each by its process id."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.chromium import _missing
from tests.command_line import COMMAND, environment

LOOPBACK = "127.0.0.1"


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return found or _missing(f"{name} is not installed")


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port=None, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            if port is not None:
                _await_port(port, process)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()


def _await_port(port, process):
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"{process.args[0]} did not start")


@contextmanager
def proxy(*arguments, cwd=None, files=None, **variables):
    """The process, with its start-up `line`, its `ports` by label, and the first as `port`."""
    command = [*COMMAND, "proxy", *map(str, arguments)]
    if files:
        command = ["sh", "-c", f'ulimit -n {files} && exec "$@"', "sh", *command]
    with running(command, cwd=cwd, env=environment(**variables), stderr=subprocess.PIPE) as process:
        process.line = process.stderr.readline().decode()
        found = re.findall(r":(\d+) \(([^)]+)\)", process.line)
        assert found, process.line + process.stderr.read().decode()
        process.ports = {label: int(port) for port, label in found}
        process.port = int(found[0][0])
        yield process
        process.terminate()
        complaints = process.stderr.read().decode()
        assert "Traceback" not in complaints and "never retrieved" not in complaints, complaints


@contextmanager
def _open_folder():
    """Servers that are started as root read it as another user."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextmanager
def nginx(directives, files=None, outside=""):
    """One process with one server, on its `port`; `files` are in its root."""
    port = free_port()
    with _open_folder() as folder:
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr crit;
            worker_rlimit_nofile 8192; events {{ worker_connections 4096; }}
            http {{
                access_log off; keepalive_requests 1000000000;
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                types {{ text/html html; text/plain txt; image/png png; }}
                {outside}
                server {{ listen {LOOPBACK}:{port} backlog=2048; root {folder}; {directives} }}
            }}""")
        command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        with running(command, port) as process:
            process.port = port
            yield process


@contextmanager
def squid():
    """A parent proxy that reaches only loopback, on the port that is given out."""
    port = free_port()
    lines = [
        f"http_port {LOOPBACK}:{port}",
        "visible_hostname parent",
        f"acl own dst -n {LOOPBACK}",
        "http_access allow own",
        "cache deny all",
        "pinger_enable off",
        f"dns_nameservers {LOOPBACK}",
        f"udp_incoming_address {LOOPBACK}",
        "pid_filename none",
        "access_log none",
        "cache_log /dev/null",
        "shutdown_lifetime 0 seconds",
    ]
    with _open_folder() as folder:
        (folder / "squid.conf").write_text("\n".join(lines) + "\n")
        command = [program("squid"), "-N", "-n", f"test{port}", "-f", folder / "squid.conf"]
        with running(command, port, cwd=folder, stderr=subprocess.DEVNULL):
            yield port
