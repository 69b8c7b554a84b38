"""The settings of polite fetching, apart from the client, which is slow to import."""

from dataclasses import dataclass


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

    def __post_init__(self) -> None:
        for name, least in (("delay", 0), ("per_host", 1), ("retries", 0), ("max_bytes", 1)):
            if not least <= (value := getattr(self, name)) < float("inf"):
                raise ValueError(f"{name} must be {least} or more, not {value}")
        if not self.timeout > 0:
            raise ValueError(f"timeout must be above 0, not {self.timeout}")
