"""Mending a dump, beside the server that wrote it: `python -m benchmarks.databases [MB]`.

The rows are like a blog's posts. It needs Debian's MariaDB and PostgreSQL, and ../shared/data.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.cases import DATA
from tests.programs import program
from tests.tables.conftest import running_mariadb, running_postgresql

NEWS = DATA / "news"
# A language, how its text lies in the database, the dump's character set, and the command.
CASES = {
    "Dutch, clean": ("nl", "utf-8", "utf8mb4", "repair"),
    "French, clean": ("fr", "utf-8", "utf8mb4", "repair"),
    "French, UTF-8 in latin1, dumped as latin1": ("fr", "utf-8", "latin1", "convert"),
    "Russian, cp1251 in latin1, dumped as latin1": ("ru", "cp1251", "latin1", "convert"),
    "French, encoded twice": ("fr", "twice", "utf8mb4", "repair"),
}


def rows(language, codec, megabytes):
    lines = (NEWS / f"{language}.txt").read_text().replace("\\", "").splitlines()
    lines = [line.replace("\t", " ") for line in lines]
    if codec == "twice":
        lines = [
            "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in line.encode())
            for line in lines
        ]
    lines = [line.encode("utf-8" if codec == "twice" else codec, "ignore") for line in lines]
    rng, size, number = random.Random(0), 0, 0
    while size < megabytes << 20:
        title, body = rng.choice(lines), b" ".join(rng.choices(lines, k=8))
        number += 1
        row = b"%d\t2020-01-01 10:00:00\t%s %d\t%s\tpublish\tpost-%d\n" % (
            number,
            title,
            number,
            body,
            number,
        )
        size += len(row)
        yield row


def measured(command, out=subprocess.DEVNULL):
    """Seconds on the clock and of the CPU, and the peak of memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def servers_seconds():
    children = psutil.Process().children()
    return sum(sum(p.cpu_times()[:4]) for p in children if p.name() in ("mariadbd", "postgres"))


def compare(title, dumper, command, folder):
    before = servers_seconds()
    with open(dump := folder / "dump.sql", "wb") as file:
        clock, cpu, _ = measured(dumper, file)
    time.sleep(0.3)  # PostgreSQL counts a connection's time once it has ended
    cpu += servers_seconds() - before
    out = folder / "mended.sql"
    ours = measured([sys.executable, "-m", "ungarble", command, dump, "-o", out, "--no-backup"])
    print(
        f"{title}: {dump.stat().st_size >> 20} MB. Dump {clock:.1f} s ({cpu:.1f} of CPU); {command}"
        f" {ours[0]:.1f} s ({ours[1]:.1f}), {ours[2]:.0f} MB. CPU ratio {ours[1] / cpu:.1f}",
        flush=True,
    )
    out.unlink()


def main(megabytes=200, only=""):
    columns = "(id int PRIMARY KEY, at timestamp, title text, body text, state text, slug text)"
    with (
        tempfile.TemporaryDirectory() as name,
        running_mariadb() as mariadb,
        running_postgresql() as postgresql,
    ):
        (folder := Path(name)).chmod(0o755)
        for title, (language, codec, client, command) in CASES.items():
            if only not in title:
                continue
            with open(data := folder / "rows", "wb") as file:
                file.writelines(rows(language, codec, int(megabytes)))
            mariadb.reset(client)
            mariadb.run(
                f"CREATE TABLE t {columns} ENGINE=MyISAM;"
                f"LOAD DATA INFILE '{data}' INTO TABLE t CHARACTER SET {client}"
            )
            dumper = [
                program("mariadb-dump"),
                *mariadb.client,
                f"--default-character-set={client}",
                "d",
            ]
            compare(f"MariaDB. {title}", dumper, command, folder)
            mariadb.reset()
            postgresql.reset(encoding := "SQL_ASCII" if client == "latin1" else "UTF8")
            postgresql.run(
                f"CREATE UNLOGGED TABLE t {columns}; COPY t FROM '{data}' (ENCODING '{encoding}')"
            )
            compare(
                f"PostgreSQL. {title}",
                [program("pg_dump"), *postgresql.client, "d"],
                command,
                folder,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
