"""Mail, converted part by part. Files and the POP3 proxy share it; only `files` looks at a disk.

What cannot be converted with confidence and without loss stays as it is, under its old label.
"""

from __future__ import annotations

from ungarble.mail.files import is_mail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mail.message import convert_message

__all__ = ["convert_message", "is_mail"]


def __getattr__(name: str) -> object:
    """Every file that is converted asks `is_mail`, and few need the rest."""
    if name != "convert_message":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ungarble.mail.message import convert_message

    return convert_message
