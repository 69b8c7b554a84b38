"""`--ignore CODE[:PATH]`: findings that a site's owner has accepted."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from ungarble.audit.pages import CODES
from ungarble.audit.results import PageAudit


class Rule(NamedTuple):
    code: str
    path: str = ""  # a file, a folder or a pattern; everything if empty

    def __str__(self) -> str:
        return f"{self.code}:{self.path}" if self.path else self.code


def parse_rules(text: str) -> list[Rule]:
    """Several codes may share a path: "late-meta,mojibake:/old/". Raises ValueError."""
    codes, colon, path = text.partition(":")
    if colon and not path.strip():  # as from an unset variable, which must not hide everything
        raise ValueError(f"{text!r} has no path after its colon")
    rules = [Rule(code.strip().lower(), path.strip()) for code in codes.split(",")]
    for code, _ in rules:
        if code not in CODES:
            near = get_close_matches(code, CODES, 1)
            hint = f"did you mean {near[0]}?" if near else f"the codes are {', '.join(CODES)}"
            raise ValueError(f"no finding has the code {code!r}; {hint}")
    return rules


class Ignorer:
    """A file's path also counts from each of `folders`, as a URL's does from its host."""

    def __init__(self, rules: Sequence[Rule], folders: Sequence[str]) -> None:
        self._rules, self._folders = rules, folders
        self.unused = dict.fromkeys(rules)

    def apply(self, page: PageAudit) -> PageAudit:
        rules = [rule for rule in self._rules if page.has(rule.code) and self._covers(rule, page)]
        if not rules:
            return page
        for rule in rules:
            self.unused.pop(rule, None)
        codes = tuple(dict.fromkeys(rule.code for rule in rules))
        kept = tuple(finding for finding in page.findings if finding.code not in codes)
        return replace(page, findings=kept, ignored=page.ignored + codes)

    def _covers(self, rule: Rule, page: PageAudit) -> bool:
        if not rule.path:
            return True
        pattern = _plain(rule.path)
        below = f"{pattern}/*" if pattern else None  # "/" is the home page alone
        return any(
            name == pattern or fnmatchcase(name, pattern) or (below and fnmatchcase(name, below))
            for name in map(_plain, self._names(page))
        )

    def _names(self, page: PageAudit) -> Iterator[str]:
        for url in filter(None, (page.url, page.final_url)):
            yield url
            if "://" in url:
                path = url.partition("://")[2].partition("/")[2]
                yield from (path, path.partition("?")[0])
            else:
                for folder in self._folders:
                    with suppress(ValueError):  # it is on another drive
                        yield os.path.relpath(url, folder)


def _plain(path: str) -> str:
    return unquote(path).replace("\\", "/").removeprefix("./").strip("/")
