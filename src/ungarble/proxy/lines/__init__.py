"""The proxy for protocols of text lines, such as telnet and IRC.

Bytes go on as they come. While the server's encoding is in doubt they pass unchanged, and what the
client types is never converted on a guess. Telnet's commands and TLS are left as they are.
"""
