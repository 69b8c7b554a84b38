"""Mail, converted part by part. No I/O: files and the POP3 proxy share it."""

from ungarble.mail.signs import is_mail

__all__ = ["is_mail"]
