"""The other detectors that are installed, and how their answers are judged."""

import codecs
import importlib
import shutil
import subprocess
import tempfile
from email.message import Message
from functools import cache
from pathlib import Path

from benchmarks.cases import same_text
from ungarble.charsets import labels


@cache
def _charset(content_type):
    message = Message()
    message["Content-Type"] = content_type or ""
    return message.get_content_charset()


_CALLS = {
    "chardet": lambda module: lambda case: module.detect(case.data)["encoding"],
    "chardetng_py": lambda module: lambda case: module.detect(case.data, allow_utf8=True),
    "frostwork": lambda module: (
        lambda case: module.detect_encoding(
            case.data, case.content_type and _charset(case.content_type)
        )
    ),
    "turbohtml.detect": lambda module: lambda case: module.detect(case.data).encoding,
    "cchardet": lambda module: lambda case: module.detect(case.data)["encoding"],
    "charset_normalizer": lambda module: lambda case: module.detect(case.data)["encoding"],
}


def installed():
    """{name: function from a case to the name of an encoding}."""
    found = {}
    for name, bind in _CALLS.items():
        try:
            found[name.partition(".")[0]] = bind(importlib.import_module(name))
        except ImportError:
            print(f"({name} is not installed)")
    return found


def file_command(cases):
    """The command line that asks `file -i` about every case, and the folder that it needs."""
    if not shutil.which("file"):
        return None, None
    folder = tempfile.TemporaryDirectory()
    paths = [Path(folder.name, str(number)) for number in range(len(cases))]
    for path, case in zip(paths, cases, strict=True):
        path.write_bytes(case.data)
    Path(folder.name, "list").write_text("\n".join(map(str, paths)) + "\n")
    return ["file", "-b", "-i", "-f", str(Path(folder.name, "list"))], folder


def file_answers(command):
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [None if (name := line.rpartition("=")[2]) == "binary" else name for line in lines]


def is_right(answer, case):
    """A peer is right if the encoding it names, or a superset of that, gives the text."""
    if not answer or case.text is None:
        return not answer and case.text is None
    names = [answer, *([charset.name] if (charset := labels.for_reading(answer)) else [])]
    names += ["cp950", "big5hkscs"] * ("big5" in answer.lower())
    return any(_reads(name, case) for name in names)


def _reads(name, case):
    try:
        return same_text(codecs.decode(case.data, name, "replace"), case.text)
    except LookupError:
        return False
