"""How a host is reached: through which proxy, and with which certificates."""

import ssl
import urllib.request
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network


@lru_cache
def tls_context(ca_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except ssl.SSLError as error:
        raise ValueError(f"{ca_file} holds no certificate in PEM format") from error
    except OSError as error:
        raise ValueError(f"cannot read the certificates in {ca_file}: {error.strerror}") from error
    return context


class Proxies:
    """The proxy variables. aiohttp's `trust_env` would also send the passwords in ~/.netrc."""

    def __init__(self) -> None:
        self._variables = urllib.request.getproxies()

    def for_host(self, scheme: str, host: str, port: int | None) -> str | None:
        proxy = self._variables.get(scheme) or self._variables.get("all")
        if not proxy or self._is_exempt(host, port):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _is_exempt(self, host: str, port: int | None) -> bool:
        """urllib reads the names in `no_proxy`, but not its networks, such as 10.0.0.0/8."""
        for entry in self._variables.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(host) in ip_network(entry.strip(" []"), strict=False):
                    return True
        return bool(urllib.request.proxy_bypass(f"{f'[{host}]' if ':' in host else host}:{port}"))
