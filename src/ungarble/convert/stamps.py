"""What was written in place, where its bytes alone would not keep a second run from changing it.

A few words in cp1251 are valid KOI8-R too, and `--force` converts anything. So such a file gets a
stamp in the user's state directory: a digest of its content and of the options that made it.
"""

from __future__ import annotations

import os
from contextlib import suppress

from ungarble.convert.backups import digest_of, make_private_folder, state_folder
from ungarble.detection.api import detect_file
from ungarble.detection.policy import is_sure
from ungarble.transcode.settings import Settings


def is_stamped(path: str, settings: Settings) -> bool:
    """Whether a run with these settings wrote the file as it now is."""
    try:
        with open(_place(path), encoding="ascii", errors="replace") as file:
            return file.read() == _stamp(path, settings)
    except OSError:
        return False


def stamp(path: str, settings: Settings) -> None:
    with suppress(OSError):  # without a state directory, the bytes must speak for themselves
        if _is_ours(settings) and (settings.force or not _speaks_for_itself(path, settings)):
            make_private_folder(os.path.dirname(place := _place(path)))
            with open(place, "w", encoding="ascii") as file:
                file.write(_stamp(path, settings))


def _is_ours(settings: Settings) -> bool:
    """A caller's own edit may be another one next time."""
    import ungarble

    return settings.edit is None or getattr(settings.edit, "func", settings.edit) is ungarble.repair


def _speaks_for_itself(path: str, settings: Settings) -> bool:
    target = settings.target.charset
    if not target.is_utf8 or settings.edit:
        return False
    with open(path, "rb") as file:
        found = detect_file(file, reopen=lambda: file, **settings.hints)
    return is_sure(found) and found.agrees_with(target)


def _stamp(path: str, settings: Settings) -> str:
    source = settings.source.name if settings.source else None
    edit = settings.edit and _is_ours(settings)
    options = settings.target.name, source, settings.force, settings.bom, edit, settings.hints
    return f"1 {digest_of(path)} {options!a}"  # 1 is the format: any other reads as no stamp


def _place(path: str) -> str:
    from hashlib import sha256

    name = sha256(os.fsencode(os.path.realpath(path))).hexdigest()
    return os.path.join(state_folder("stamps"), name)
