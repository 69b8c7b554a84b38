"""Mend the cells of a table: each column is weighed as a whole, and its cells change one by one."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from operator import eq
from typing import Any

import ungarble
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert.choosing import bytes_among, choose
from ungarble.convert.outcome import Outcome
from ungarble.declared.scanner import find_serialized
from ungarble.detection import policy
from ungarble.detection.api import detect
from ungarble.detection.differences import first_difference
from ungarble.detection.result import Detection
from ungarble.display import clip
from ungarble.kernel.scans import find_fault, high_bytes
from ungarble.mojibake.serialized import recount
from ungarble.tables.table import ESCAPED_BYTES, NOTATIONS, CodePageReading, Column
from ungarble.transcode import edits
from ungarble.transcode.settings import Settings

EXAMPLES, SHOWN = 3, 60  # for each column; characters of each
# Of a column's earlier cells, so many stay as evidence for its later ones, if they are this short.
REMEMBERED, SHORT = 100, 200
MOST_KEYS = 20_000  # repairs of short cells, which other columns follow so that keys still match
# After so many cells in one encoding, those of a batch that agrees are not asked one by one.
UNIFORM_AFTER = 2_000
_LETTER = r"[^\W\0-\x7f]"
_LATIN1 = BY_NAME["cp1252"]


@dataclass
class _Tally:
    """What is known of one column."""

    changed: int = 0
    encodings: Counter[str] = field(default_factory=Counter)
    legacy: list[bytes] = field(default_factory=list)
    garbled: list[str] = field(default_factory=list)
    examples: list[tuple[str, str]] = field(default_factory=list)
    confidence: float = 1.0
    is_uniform: bool = True
    is_misdeclared: bool = False
    substituted: int = 0
    trouble: Outcome | None = None

    def has_settled_on(self, charset: Charset) -> bool:
        return self.is_uniform and self.encodings[charset.name] > UNIFORM_AFTER


class Mender:
    """For one pass over one file. `company` is what its other columns are surely in, once known.

    `on_texts` is shown each batch of cells, decoded.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        company: list[Charset] | None = None,
        on_texts: Callable[[Column, list[str]], object] | None = None,
    ) -> None:
        self._name, self._settings, self._company = name, settings, company
        self._on_texts = on_texts
        self._repair_many = settings.edit and edits.for_columns(settings.edit)
        options = getattr(settings.edit, "keywords", {})
        self._unescapes = bool(options.get("unescape") or options.get("chain"))  # it may name them
        self.escapes = (ESCAPED_BYTES if self._unescapes else NOTATIONS) if settings.edit else None
        self._tallies: dict[Column, _Tally] = defaultdict(_Tally)
        self._sure: dict[Charset, None] = {}
        self._keys: dict[str, str] = {}

    def __call__(self, column: Column, cells: list[bytes]) -> dict[bytes, bytes]:
        if not cells:
            return {}
        tally, joined = self._tallies[column], b"\n".join(cells)
        declared = _declared(column)
        is_utf8 = self._is_utf8(joined, tally, declared)
        has_lengths = find_serialized(joined, 0) >= 0
        recounts = has_lengths and column.stored not in (None, "utf-8")
        if is_utf8 and not (self._repair_many or self._on_texts or recounts):
            return {}
        distinct = cells if is_utf8 else list(dict.fromkeys(cells))
        if is_utf8:
            texts = list(map(bytes.decode, cells))
        elif decoded := self._decoded(tally, distinct, declared):
            texts, codecs = decoded
            if has_lengths:
                texts = list(map(_recounted, texts, codecs))
        else:
            return {}
        if self._on_texts and not column.is_name:
            self._on_texts(column, texts)
        mended = self._repaired(tally, texts) if self._repair_many and not column.is_name else texts
        if recounts:
            mended = [recount(text, text, was=column.stored) for text in mended]
        if is_utf8 and mended is texts:
            return {}
        pairs = zip(distinct, map(str.encode, mended), strict=True)
        changes = {old: new for old, new in pairs if old != new}
        tally.changed += sum(map(changes.__contains__, cells))
        for old, new in islice(changes.items(), EXAMPLES - len(tally.examples)):
            tally.examples.append(example(old.decode(errors="backslashreplace"), new.decode()))
        return changes

    def recoding(self, column: Column, cells: list[bytes]) -> CodePageReading | None:
        tally, declared = self._tallies[column], _declared(column)
        if self._repair_many or self._on_texts or len(tally.encodings) != 1:
            return None
        charset = BY_NAME[next(iter(tally.encodings))]
        if (
            not (tally.has_settled_on(charset) and charset.is_single_byte)
            or charset.redefines_ascii
        ):
            return None
        if any(map(eq, map(find_fault, cells), map(len, cells))):  # UTF-8, if only by chance
            return None
        joined = b"\n".join(cells + tally.legacy)
        if (
            find_serialized(joined, 0) >= 0
            or (found := self._detect(joined, declared)).plan.is_mixed
        ):
            return None
        letters = decode(bytes_among(high_bytes(joined)), charset)
        if "\ufffd" in letters or self._charset_of(found, tally, declared) is not charset:
            return None
        tally.changed += len(cells)
        tally.encodings[charset.name] += len(cells)
        return CodePageReading(charset, letters.encode())

    def is_text(self, cells: list[bytes]) -> bool:
        if self._settings.source or find_fault(joined := b"\n".join(cells)) == len(joined):
            return True
        found = detect(joined, **self._settings.hints)
        return found.charset is not None and policy.is_sure(found)

    def second_thoughts(self) -> list[Charset] | None:
        """The `company` for another pass, if a column is in doubt and this pass had none."""
        doubtful = [each for each in self._tallies.values() if each.trouble]
        if self._company is not None or not doubtful:
            return None
        cells = [cell for each in doubtful for cell in each.legacy]
        # One cell of noise can cast doubt on all together, and not on the others alone.
        for data in (b"\n".join(cells), *cells):
            found = detect(data, **self._settings.hints)
            charset = found.charset
            if charset and charset.is_legacy and charset.keeps_ascii and policy.is_sure(found):
                self._sure[charset] = None
        return list(self._sure)

    def outcomes(self) -> Iterator[Outcome]:
        """One for each column that changes, or cannot."""
        for column, tally in self._tallies.items():
            place = f"{self._name}!{column}"
            if tally.trouble:
                yield tally.trouble._replace(input=place)
            elif tally.changed or tally.is_misdeclared:
                legacy = [name for name, _ in tally.encodings.most_common()]
                named = " and ".join(BY_NAME[name].label for name in legacy)
                steps = [f"bytes in {named}"] if legacy else []
                if tally.is_misdeclared:
                    steps = [f"{step}, labelled {column.declared}" for step in steps or ["UTF-8"]]
                if tally.garbled:
                    steps.append(self._chain_of(tally.garbled) or "mojibake")
                yield Outcome(
                    place,
                    "converted",
                    legacy[0] if legacy else "utf-8",
                    None if self._settings.source else tally.confidence,
                    substituted=tally.substituted,
                    repaired=bool(tally.garbled or (tally.is_misdeclared and self._repair_many)),
                    sample=tally.examples[0][1] if tally.examples else None,
                    chain="; ".join(steps) or "lengths counted in another encoding",
                    cells=tally.changed,
                    examples=tuple(tally.examples),
                )

    def _chain_of(self, garbled: list[str]) -> str | None:
        language = self._settings.hints.get("language")
        text = "\n".join(garbled)
        return ungarble.diagnose(text, language=language, unescape=self._unescapes).chain

    def _is_utf8(self, joined: bytes, tally: _Tally, declared: Charset | None) -> bool:
        if find_fault(joined) < len(joined):
            return False
        if declared is None or joined.isascii():
            return True
        # A little text in a legacy encoding may be valid UTF-8 by chance.
        if declared.is_multi_byte or tally.legacy:
            found = self._detect(joined, declared)
            if not (found.charset and found.charset.is_utf8):
                return False
        tally.is_misdeclared = True
        return True

    def _decoded(
        self, tally: _Tally, cells: list[bytes], declared: Charset | None
    ) -> tuple[list[str], list[str]] | None:
        """The texts, and the codec of each. None if the column is in trouble."""
        legacy = [cell for cell in cells if find_fault(cell) < len(cell)]
        found = self._detect(b"\n".join([*legacy, *tally.legacy] or cells), declared)
        earlier = tally.legacy.copy()
        tally.legacy += filter(None, map(_shortened, legacy[: REMEMBERED - len(earlier)]))
        charset = self._charset_of(found, tally, declared)
        if charset is None:
            return None
        tally.is_misdeclared |= bool(
            declared and not found.agrees_with(declared) and declared is not charset
        )
        hints: dict[str, Any] = dict(self._settings.hints)
        is_own_answer = found.charset is charset and not policy.is_doubtful(found)
        if self._settings.source or not is_own_answer:
            hints["encodings"] = [charset.name, "utf-8"]
        is_plain = (
            len(legacy) + sum(map(bytes.isascii, cells)) == len(cells) and not found.plan.is_mixed
        )
        has_settled = tally.has_settled_on(charset)
        try:
            if is_plain and (has_settled or "encodings" in hints or charset is declared):
                texts = _all_in(charset, cells, self._settings.errors)
                tally.encodings[charset.name] += len(legacy)
                codecs = [charset.name] * len(cells)
            else:
                hints |= _as_label(charset) if charset is declared else {}
                texts = ungarble.decode_many(cells + earlier, errors=self._settings.errors, **hints)
                texts = list(map(partial(_unless_letterless, charset), cells, texts))
                codecs = [
                    _codec_of(*pair, charset, found) for pair in zip(cells, texts, strict=True)
                ]
                tally.encodings.update(codec for codec in codecs if codec != "utf-8")
                tally.is_uniform &= len(tally.encodings) < 2
        except UnicodeDecodeError as error:
            reason = f"a cell is not valid {charset.label}: {error.object[:SHOWN]!r}"
            remedy = "-f with the right encoding, or --replace, or -c to drop"
            tally.trouble = Outcome("", "lossy", charset.name, reason=reason, remedy=remedy)
            return None
        if self._settings.errors == "replace":
            tally.substituted += sum(text.count("\ufffd") for text in texts)
        return texts, codecs

    def _detect(self, data: bytes, declared: Charset | None) -> Detection:
        """latin1 is where any bytes used to go, so at first it says nothing."""
        label = _as_label(declared) if declared and declared is not _LATIN1 else {}
        return detect(data, **label | self._settings.hints)

    def _charset_of(
        self, found: Detection, tally: _Tally, declared: Charset | None
    ) -> Charset | None:
        is_last_try = self._company is not None
        settings = self._settings._replace(guess=self._settings.guess and is_last_try)
        own = [BY_NAME[name] for name in tally.encodings]  # of its earlier batches
        company = own or self._company or []
        if is_last_try and not company and declared:
            company = [declared]
        plan, outcome = choose("", found, settings, company)
        if settings.source and (plan or outcome.status == "binary"):
            return settings.source
        if plan is None or plan.charset is None or not plan.charset.keeps_ascii:
            # The columns of one file are closer kin than the files of one folder.
            known = (*company, declared) if is_last_try else own
            vouched = next((each for each in known if each and found.agrees_with(each)), None)
            verdict = policy.judge(found, neighbours=company, vouched=vouched)
            if verdict.ground not in ("neighbours", "vouched") or verdict.plan is None:
                reason = outcome.reason or f"it reads as {found.encoding}"
                remedy = outcome.remedy or "-f ENCODING"
                tally.trouble = outcome._replace(status="doubtful", reason=reason, remedy=remedy)
                return None
            plan = verdict.plan
        charset = plan.legacy or plan.charset
        if declared and found.agrees_with(declared) and not policy.is_doubtful(found):
            return declared
        if charset and not policy.is_doubtful(found):
            self._sure[charset] = None
        tally.confidence = min(tally.confidence, found.confidence)
        return charset

    def _repaired(self, tally: _Tally, texts: list[str]) -> list[str]:
        assert self._repair_many and self._settings.edit
        mended = self._repair_many(texts + tally.garbled)[: len(texts)]
        if not self._keys.keys().isdisjoint(texts):
            mended = [self._keys.get(old, new) for old, new in zip(texts, mended, strict=True)]
        if mended == texts:
            return texts
        mended = [
            old if edits.EXEMPTION in old else new for old, new in zip(texts, mended, strict=True)
        ]
        changed = [(old, new) for old, new in zip(texts, mended, strict=True) if old != new]
        keys = (pair for pair in changed if len(pair[0]) <= SHOWN)
        self._keys.update(islice(keys, max(MOST_KEYS - len(self._keys), 0)))
        short = [old for old, _ in changed[:REMEMBERED] if len(old) <= SHORT]
        if not (short or tally.garbled) and changed:
            short = [changed[0][0][max(first_difference(*changed[0]) - SHOWN, 0) :][:SHORT]]
        told = short[: REMEMBERED - len(tally.garbled)]
        tally.garbled += told
        # An edit may keep a record of what it meets: of the chains, and of what is lost.
        if told := told + [old for old, new in changed if "\ufffd" in new][:EXAMPLES]:
            self._settings.edit("\n".join(told))
        return mended


def example(old: str, new: str) -> tuple[str, str]:
    """Both, from a little before they first differ."""
    start = max(first_difference(old, new) - SHOWN // 4, 0)
    return clip(old[start : start + 2 * SHOWN], SHOWN), clip(new[start : start + 2 * SHOWN], SHOWN)


def _declared(column: Column) -> Charset | None:
    declared = BY_NAME.get(column.declared or "")
    return declared if declared and declared.is_legacy else None


def _as_label(charset: Charset) -> Any:
    return {"content_type": f"text/plain; charset={charset.label}"}


def _shortened(cell: bytes) -> bytes:
    """Empty if its start would be no evidence."""
    short = cell if len(cell) <= SHORT else cell[:SHORT].rpartition(b" ")[0]
    return short if find_fault(short) < len(short) else b""


def _all_in(charset: Charset, cells: list[bytes], errors: str) -> list[str]:
    """One call for all is much faster, where a cell's last byte cannot join the next."""
    if charset.is_single_byte:
        with suppress(UnicodeDecodeError):  # which is to name its cell
            if len(texts := decode(b"\0".join(cells), charset, errors).split("\0")) == len(cells):
                return texts
    return [decode(cell, charset, errors) for cell in cells]


def _recounted(text: str, codec: str) -> str:
    return text if codec == "utf-8" else recount(text, text, was=codec)


def _unless_letterless(usual: Charset, cell: bytes, text: str) -> str:
    """Blanks and signs alone are no reason to leave the column's encoding."""
    if re.search(_LETTER, text) or find_fault(cell) == len(cell):
        return text
    return text if "\ufffd" in (own := decode(cell, usual, "replace")) else own


def _codec_of(cell: bytes, text: str, usual: Charset, found: Detection) -> str:
    """That in which a cell was read, as far as it can be told."""
    if text.encode(errors="replace") == cell:
        return "utf-8"
    if decode(cell, usual, "replace") == text:
        return usual.name
    others: Iterable[Charset | None] = (*found.plan.parts, detect(cell).charset)
    return next((c for c in others if c and decode(cell, c, "replace") == text), usual).name
