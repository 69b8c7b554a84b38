"""Runs the manual's commands in bash, with every address in them turned to a server of ours."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess

from tests.command_line import COMMAND, environment, run_on_terminal

SECONDS = 60
LAB_PORT = "8400"
BASH = ["bash", "-o", "pipefail", "-c"]

SERVER = re.compile(r"ungarble (?:lab|proxy)\b(?!.*--help)")
LISTENER = re.compile(r"(?:0\.0\.0\.0:)?\b(\d+)(?==)")
LOOPBACK = re.compile(r"127\.0\.0\.1:(\d+)")
EXAMPLE_HOST = re.compile(r"(?:https?(://))?(?:\w+\.)?example\.org(?::\d+)?")
ADDRESS = re.compile(r"(?<=://)[^/\s\"']+|[\w.-]+:\d+\b")


class Shell:
    """Servers that it starts stay up for later commands, and must stop when it closes."""

    def __init__(self, folder, site):
        self.folder, self.site = folder, site
        self.ports = {}  # from those in the manual to those that its servers really took
        self.servers = contextlib.ExitStack()
        launcher = folder / "bin" / "ungarble"
        launcher.parent.mkdir()
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n', "utf-8")
        launcher.chmod(0o755)
        path = f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"
        self.variables = {"PATH": path, "NO_COLOR": "1"}

    def close(self):
        self.servers.close()

    def on_loopback(self, text):
        """`text` with free ports to listen on, and no address but those of our own servers."""
        ours = f"127.0.0.1:{self.site.port}"
        text = LOOPBACK.sub(lambda at: f"127.0.0.1:{self.ports.get(at[1], self.site.port)}", text)
        text = EXAMPLE_HOST.sub(lambda at: f"http://{ours}" if at[1] else ours, text)
        text = LISTENER.sub("0", text)
        allowed = {ours, *(f"127.0.0.1:{port}" for port in self.ports.values())}
        assert set(ADDRESS.findall(text)) <= allowed, f"name only example.org or 127.0.0.1: {text}"
        return text

    def run(self, command):
        """The exit status, and what was printed. For a server, that is its start-up line."""
        if SERVER.match(command):
            return 0, self._start(command)
        done = subprocess.run(
            [*BASH, self.on_loopback(command)], timeout=SECONDS, **self._surroundings()
        )
        return done.returncode, done.stdout

    def run_on_terminal(self, command):
        """The exit status, and the screen without standard error, where a progress bar may be."""
        script = f"exec 2>/dev/null; {self.on_loopback(command)}"
        status, screen = run_on_terminal(script, cwd=self.folder, command=BASH, **self.variables)
        return status, screen.replace(self.site.url, "https://example.org")

    def _surroundings(self):
        return {
            "cwd": self.folder,
            "env": environment(**self.variables),
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "encoding": "utf-8",
            "errors": "replace",
        }

    def _start(self, command):
        written = LISTENER.findall(command)
        if command == "ungarble lab":
            command, written = "ungarble lab --port 0", [LAB_PORT]
        script = f"exec {self.on_loopback(command)}"
        server = subprocess.Popen([*BASH, script], **self._surroundings())
        self.servers.callback(_stop, server)
        assert select.select([server.stdout], [], [], SECONDS)[0], f"no start-up line: {command}"
        line = server.stdout.readline()
        where = re.search("(?:listening on|The lab is at) .*", line)
        assert where, f"{command}: {line}"
        self.ports.update(zip(written, LOOPBACK.findall(where[0]), strict=False))
        return line


def _stop(server):
    with server:
        try:
            assert server.poll() is None, f"ended unasked: {server.args}"
            server.terminate()
            assert server.wait(SECONDS) in (0, -signal.SIGTERM)
        finally:
            server.kill()
