"""The settings of fetching, apart from the client, which is slow to import."""

import re
from dataclasses import dataclass, field

import ungarble

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class FetchOptions:
    delay: float = 1.0  # seconds between the starts of two requests to one host
    per_host: int = 4  # requests at once
    retries: int = 2
    # For each try, redirects included, so a server that drips bytes gains nothing.
    timeout: float = 30.0
    # Pages are held in memory. This is far above any real one, and applies after decompression too.
    max_bytes: int = 64 * 1024 * 1024
    obey_robots: bool = True
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # they may hold secrets
    user_agent: str = f"ungarble/{ungarble.__version__} (character encoding detector)"
    ca_file: str | None = None  # certificates to trust, besides the system's

    def __post_init__(self) -> None:
        for name, least in (("delay", 0), ("per_host", 1), ("retries", 0), ("max_bytes", 1)):
            if not least <= (value := getattr(self, name)) < float("inf"):
                raise ValueError(f"{name} must be {least} or more, not {value}")
        if not self.timeout > 0:
            raise ValueError(f"timeout must be above 0, not {self.timeout}")
        for name, value in (*self.headers, ("User-Agent", self.user_agent)):
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError("write a header as 'Name: value', with no space in the name")
            if _CONTROL.search(value):
                raise ValueError(f"the value of the header {name} must be one line of text")
        if self.ca_file is not None:
            from ungarble.fetch.network import tls_context

            tls_context(self.ca_file)
