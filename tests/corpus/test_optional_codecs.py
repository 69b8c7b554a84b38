"""The libraries that some systems lack."""

import subprocess
import sys

import lz4.frame

from ungarble.corpus import build, read_rows


def test_without_lz4_such_an_archive_is_a_row_that_says_what_to_install(tmp_path, monkeypatch):
    (path := tmp_path / "a.warc.lz4").write_bytes(lz4.frame.compress(b"WARC/1.0\r\n"))
    monkeypatch.setitem(sys.modules, "lz4.frame", None)
    build(path, tmp_path / "out")
    assert [row["error"] for row in read_rows(tmp_path / "out")] == [
        "it is packed by LZ4; run: pip install lz4"
    ]


def test_without_brotli_it_is_not_asked_for_and_says_what_to_install():
    script = (
        "import sys; sys.modules['brotli'] = None; from ungarble.fetch.decompression import *;"
        "print(ACCEPT_ENCODING); Decompressor('br')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "gzip, deflate, zstd"
    assert done.stderr.strip().endswith("run: pip install brotli")
