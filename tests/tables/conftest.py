"""MariaDB and PostgreSQL, each on a socket in a folder of its own and on no port."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.programs import UNPRIVILEGED, output, program


def _in_memory():
    """A database is hundreds of files, which take seconds to make and drop on a busy disk."""
    has_room = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 1 << 29
    return "/dev/shm" if has_room else None


@contextmanager
def _folder(parent):
    """One that a server's user can reach, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@contextmanager
def _server(command, folder, is_ready):
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, cwd=folder, **quiet, **UNPRIVILEGED) as process:
        try:
            while subprocess.run(is_ready, **quiet).returncode:
                assert process.poll() is None
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


class MariaDB:
    def __init__(self, socket):
        self.client = "--no-defaults", f"--socket={socket}", "-uroot"

    def run(self, sql, database="d", charset="utf8mb4"):
        flags = f"--default-character-set={charset}", "-N", "--binary-mode", "--show-warnings"
        sql = sql if isinstance(sql, bytes) else sql.encode()
        return output("mariadb", *self.client, *flags, database, input=sql).decode()

    def reset(self, charset="latin1"):
        self.run(f"DROP DATABASE IF EXISTS d; CREATE DATABASE d CHARSET {charset}", "mysql")

    def dump(self, charset, *flags):
        return output(
            "mariadb-dump", *self.client, f"--default-character-set={charset}", *flags, "d"
        )


@contextmanager
def running_mariadb(parent=None):
    with _folder(parent) as folder:
        server = MariaDB(folder / "socket")
        own = "--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"
        own += "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync"
        flags = "--skip-test-db", "--auth-root-authentication-method=normal"
        output("mariadb-install-db", *own, *flags, cwd=folder, **UNPRIVILEGED)
        alone = server.client[1], "--skip-networking"
        ping = [program("mariadb-admin"), *server.client, "ping"]
        with _server([program("mariadbd"), *own, *alone], folder, ping):
            yield server


class PostgreSQL:
    def __init__(self, folder):
        self.client = "-h", folder, "-U", "a"

    def run(self, sql, database="d"):
        sql = sql if isinstance(sql, bytes) else sql.encode()
        flags = "-XAtq", "-v", "ON_ERROR_STOP=1"
        return output("psql", *self.client, *flags, database, input=sql).decode()

    def reset(self, encoding="UTF8"):
        create = f"CREATE DATABASE d TEMPLATE template0 ENCODING '{encoding}'"
        self.run(f"DROP DATABASE IF EXISTS d; {create}", "postgres")

    def dump(self, *flags):
        return output("pg_dump", *self.client, *flags, "d")


@contextmanager
def running_postgresql(parent=None):
    with _folder(parent) as folder:
        server, data = PostgreSQL(folder), folder / "data"
        flags = "-D", data, "-U", "a", "-E", "UTF8", "--no-locale", "--no-sync"
        output("initdb", *flags, cwd=folder, **UNPRIVILEGED)
        command = [program("postgres"), "-D", data, "-k", folder, "-h", "", "-F"]
        with _server(command, folder, [program("pg_isready"), *server.client]):
            yield server


@pytest.fixture(scope="session")
def mariadb():
    with running_mariadb(_in_memory()) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql(_in_memory()) as server:
        yield server
