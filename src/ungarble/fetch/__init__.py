"""Getting documents from the web, for every command that takes a URL.

`client` makes one request and follows its redirects. `crawler` adds robots.txt, a delay for each
host and retries. The rules that they keep:

- A URL goes out as it was given. Only what HTTP cannot carry is escaped.
- Headers and passwords go only to the origin that the user named, and into no output.
- A public site cannot lead to a private address.
- No answer can take more than its time and its share of memory.

aiohttp is slow to import, so import `client` and `crawler` on first use.
"""
