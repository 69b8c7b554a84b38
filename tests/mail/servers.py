"""Real and scripted servers, and the real proxy, all on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.command_line import COMMAND, environment

HOST = "127.0.0.1"
PASSWORD = "s3cret"
DOVECOT = shutil.which("dovecot", path=os.environ.get("PATH", "") + os.pathsep + "/usr/sbin")

CONFIG = """
protocols = pop3
listen = 127.0.0.1
log_path = {folder}/log
base_dir = {folder}/run
state_dir = {folder}/run
mail_location = maildir:~
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
auth_mechanisms = plain login apop
auth_failure_delay = 0
first_valid_uid = 1
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service pop3-login {{
  chroot =
  inet_listener pop3 {{
    port = {port}
  }}
  inet_listener pop3s {{
    port = {tls_port}
  }}
}}
"""


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Dovecot:
    """Any user logs in with PASSWORD. Its certificate is for 127.0.0.1 alone."""

    def __init__(self, folder):
        import pwd

        self.folder = folder
        self.port, self.tls_port = free_ports(2)
        self.certificate = str(folder / "cert.pem")
        self.owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        self.users = 0

    def configure(self):
        import grp

        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        request += f" -subj /CN=test -addext subjectAltName=IP:{HOST} -keyout key.pem -out cert.pem"
        subprocess.run(request.split(), cwd=self.folder, check=True, capture_output=True)
        name, _, uid, gid, *_ = self.owner
        config = CONFIG.format(**vars(self), password=PASSWORD, uid=uid, gid=gid)
        if os.getuid():
            config += f"default_internal_user = {name}\ndefault_login_user = {name}\n"
            config += f"default_internal_group = {grp.getgrgid(gid).gr_name}\n"
        (self.folder / "dovecot.conf").write_text(config)

    def new_user(self, *messages):
        self.users += 1
        home = self.folder / "mail" / f"user{self.users}"
        (home / "new").mkdir(parents=True)
        for number, message in enumerate(messages):
            (home / "new" / f"{1_000_000_000 + number}.test").write_bytes(message)
        for path in (home, *home.rglob("*")):
            os.chown(path, self.owner.pw_uid, self.owner.pw_gid)
        return home.name


@contextmanager
def running_dovecot():
    if DOVECOT is None:
        if os.environ.get("CI") == "true":
            pytest.fail("dovecot is missing: install Debian's dovecot-pop3d")
        pytest.skip("needs dovecot (Debian's dovecot-pop3d)")
    with tempfile.TemporaryDirectory() as name:  # short, since it holds sockets
        os.chmod(name, 0o755)
        dovecot = Dovecot(Path(name))
        dovecot.configure()
        with subprocess.Popen([DOVECOT, "-F", "-c", f"{name}/dovecot.conf"]) as process:
            try:
                _wait_for(dovecot.port, process)
                yield dovecot
            finally:
                process.terminate()


def _wait_for(port, process):
    for _ in range(400):
        assert process.poll() is None, "dovecot has stopped"
        with suppress(ConnectionError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.025)
    raise TimeoutError("dovecot does not listen")


@contextmanager
def running_proxy(mode, server, *flags, encodings=("utf-8",)):
    """The process, with its `ports`, the first as `port`. It must stop cleanly on SIGTERM."""
    listen = [f"--listen=0={encoding}" for encoding in encodings]
    server = f"{HOST}:{server}" if isinstance(server, int) else server
    command = [*COMMAND, "proxy", mode, server, *listen, *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            line = process.stderr.readline()
            process.ports = [int(port) for port in re.findall(r":(\d+) \(", line)]
            assert process.ports, line + process.stderr.read()
            process.port = process.ports[0]
            yield process
        finally:
            process.terminate()
        complaints = process.stderr.read()
    assert process.returncode == 0 and "Traceback" not in complaints, complaints


class Peer:
    """One end of a connection, driven by the test."""

    def __init__(self, connection):
        connection.settimeout(10)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.file = connection.makefile("rb")
        self.send, self.line, self.read = connection.sendall, self.file.readline, self.file.read

    def send_in_background(self, data):
        threading.Thread(target=self.send, args=(data,), daemon=True).start()

    def close(self):
        self.file.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def connect(port):
    return Peer(socket.create_connection((HOST, port)))


@contextmanager
def stage(mode, *flags, encodings=("utf-8",)):
    """A proxy before a server that the test plays. Its `call()` gives a client and that server."""
    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(10)
        with running_proxy(mode, listener.getsockname()[1], *flags, encodings=encodings) as proxy:

            @contextmanager
            def call(port=proxy.port):
                with connect(port) as client, Peer(listener.accept()[0]) as server:
                    yield client, server

            proxy.call = call
            yield proxy
