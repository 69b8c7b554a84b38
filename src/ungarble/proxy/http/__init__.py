"""The forward and reverse HTTP proxies.

A request goes `service` -> `exchange` -> `upstream`, and its response through `delivery`. The two
modes differ only in their `gateway`. The rules:

1. The origin gets the bytes that it would get without the proxy: see `documents` and `links`.
2. A response is converted only when its encoding is beyond doubt, and all its labels with it.
3. Framing is read strictly and written afresh. A body that is cut short never looks whole.
4. Reading stops while the other side cannot write, and long work lets other exchanges run.
"""
