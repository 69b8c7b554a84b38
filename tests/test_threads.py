"""Threads share the caches, the tables that are filled on first use, and the answers.

Only a fresh process has those empty, so the test runs this file as a script.
"""

import itertools
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import ungarble
from tests.detection.texts import CASES, TEXTS
from ungarble.detection.hints import MOST_REMEMBERED
from ungarble.transcode import Transcoder, make_settings

THREADS = 8
NUMBERS = itertools.count()


def test_threads_that_start_together_get_the_answers_of_one_thread():
    script = [sys.executable, "-X", "faulthandler", "-m", "tests.test_threads"]
    done = subprocess.run(script, cwd=Path(__file__).parents[1], capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


def detected(data, **hints):
    return ungarble.detect(data, **hints).as_dict(), ungarble.decode(data, **hints)


def transcoded(data, to):
    target = make_settings(to=to).target
    return Transcoder(ungarble.detect(data).plan, target).feed(data, True)


def with_new_hints():
    """Between them, the threads bring more than are remembered."""
    labels = (f"text/html; charset=x{next(NUMBERS)}" for _ in range(MOST_REMEMBERED // THREADS + 9))
    return {ungarble.decode(b"un caf\xe9 au lait", content_type=label) for label in labels}


def calls():
    """Each is made just before the threads call it, and must leave the tables to them."""
    for language, encoding in CASES:
        text = TEXTS[language]
        yield partial(text.encode, encoding)  # some of the codecs are ungarble's
        data = text.encode(encoding)
        yield partial(detected, data)
        yield partial(detected, data[:9], language=language)
        yield partial(detected, (data + b"\n") * 4 + text.encode())
        yield partial(transcoded, data, "gb18030")
        yield partial(ungarble.decode_many, data.split())
        yield partial(ungarble.repair, data.decode("cp437"))
        yield partial(ungarble.repair, text.encode().decode(encoding, "replace"))
        yield ungarble.detect(data, content_type="text/html").as_dict  # its fields are found late
    yield partial(detected, TEXTS["zh"].encode("gbk") * 3000)  # long enough to release the GIL
    yield with_new_hints


def answers_at_once(call, pool):
    start = threading.Barrier(THREADS)

    def answer(_):
        start.wait()
        return call()

    return list(pool.map(answer, range(THREADS)))


def import_compiled_modules():
    """Except those of `html/`, which need the extra `web`."""
    package = Path(ungarble.__file__).parent
    for path in package.rglob("*.py"):
        if path.read_bytes().startswith(b"# cython:") and "html" not in path.parts[-2:]:
            import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))


def main():
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(THREADS) as pool:
        answers = [(call, answers_at_once(call, pool)) for call in calls()]
    for call, together in answers:
        assert together == [call()] * THREADS, call
    import_compiled_modules()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled()


if __name__ == "__main__":
    main()
