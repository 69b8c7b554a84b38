# cython: language_level=3, annotation_typing=False, wraparound=True
# mypy: warn-return-any=False
"""Which misreadings to try on which pieces. This only saves time: the scorer judges them.

A suspect is written back in each encoding that has its characters, and its bytes are tried as
UTF-8 and as whatever the detector finds in them. What explains one piece is tried on all.
"""

from __future__ import annotations

import re

from cython.cimports.ungarble.mojibake.batch import RepairBatch
from cython.cimports.ungarble.mojibake.pages import CodePage

from ungarble.detection.model import PLANS, RANKER
from ungarble.mojibake.pages import possible_pages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import RepairHints
    from ungarble.mojibake.pages import Rereading

# The rarer a wrong encoding, the surer the gate must be before it is tried.
COMMON, ODDS_PER_PAGE_COST = 1.8, 3.0
STRONG_ODDS = 25.0  # these leave no doubt that a stretch is not language
# For each suspect, the detector is asked about so many encodings, and so many answers are tried.
MOST_PAGES, MOST_ANSWERS, LEAST_PROBABILITY = 4, 3, 0.003
DEAREST_BESIDE_WESTERN = 3.0  # rarer wrong encodings differ little from windows-1252
BEYOND_RIVALRY = 12.0  # with less, the same letters may read better from another code page
MOST_DAMAGED = 3  # encodings in which a piece is taken for damaged, though nothing in it is sound
CONTEXT, SAMPLE = 40, 40  # characters on each side of the worst stretch, and of it for the detector
# The detector knows nothing of these, or little. They are met as fonts and on Western systems.
BEYOND_DETECTOR = ("cp437", "tcvn3", "vni", "iso6937")
WIDE = (
    ("utf-16-le", "utf-8"),
    ("utf-16-le", "utf-16-be"),
    ("utf-16-le", "cp1252"),
    ("utf-16-be", "utf-8"),
)
_CONTROL = re.compile("[\x80\x82-\x8c\x91-\x9c]")  # those encodings have nothing there
# The detector may miss a code page that shows in one such letter.
_IN_LATIN_WORD = re.compile("[a-zA-Z][\x80-\u017f]|[\x80-\u017f][a-zA-Z]")
LAST_NARROW = "\u1fff"  # no letter of ASCII is the first byte of such a character
LEAST_WIDE = 3  # characters; fewer can be ASCII by chance
# Encodings that were in use side by side, so that text passed through two misreadings of which
# the outer gains nothing by itself.
CYRILLIC = ("cp1251", "koi8_r", "cp866")
OUTER = {"cp1252": ("mac_roman", *CYRILLIC), **dict.fromkeys(CYRILLIC, CYRILLIC)}
MAC_LEADS = "Ì‰å"  # what Ã, â and Â become, saved as Mac Roman and read as Western
LEAST_LAYERED = 12  # characters; with fewer, two Cyrillic misreadings can be chosen to fit anything
# Bounds on the time that noise takes. Searches that find nothing may cover so many characters and
# this share of the text, each with some more for its fixed costs; so many misreadings are spread.
FREE_FAILURES, FAILING_SHARE, OVERHEAD, MOST_SPREAD = 2000, 0.1, 30, 10
# A misreading is tried on all once the pieces so far come this close to paying its cost, each
# with its ratio above the first number.
BY_CHANCE, NEARLY = 2.0, 4.0
MANY, PROBES = 100, 8  # among so many pieces, so many are searched before all else
PIECES_PER_HIT = 200  # a rarer one says nothing of its neighbours


def explore(batch: RepairBatch, hints: RepairHints, layer: int = 0) -> bool:
    """Give the pieces of a batch their options. False if none is suspect."""
    if not (batch.has_suspects or (hints.is_given and batch.count)):
        return False
    # What failed in one layer is met again in the next.
    failures = (FREE_FAILURES + FAILING_SHARE * len(batch.text)) / (1 + 3 * layer)
    evidence: dict[Rereading, float] = {}
    hits: dict[Rereading, int] = {}
    spread = {hints.commonest}
    if shown := batch.count >= MANY and _shown_by_the_worst(batch, hints):
        batch.sweep(shown)
        batch.spread(shown, True)
        spread.add(shown)
    for index in batch.begin(None if shown is hints.commonest else hints.commonest, hints.is_given):
        if batch.is_settled(index):
            continue
        search = Search(batch, hints, index)
        search.run()
        unknown = 0 if batch.is_settled(index) else batch.weigh_unknown(index)
        if batch.count == 1:
            break
        for misreading, ratio in search.found.items():
            if ratio > BY_CHANCE and ratio - misreading.cost > max(search.best, unknown) - NEARLY:
                evidence[misreading] = evidence.get(misreading, 0) + ratio - BY_CHANCE
                hits[misreading] = hits.get(misreading, 0) + 1
                is_due = evidence[misreading] > misreading.cost - NEARLY
                is_due &= hits[misreading] * PIECES_PER_HIT >= batch.count
                if is_due and misreading not in spread and len(spread) < MOST_SPREAD:
                    spread.add(misreading)
                    batch.spread(misreading)
        failures -= (search.length + OVERHEAD) * (search.best < max(unknown, 0) + NEARLY)
        if failures < 0:
            break
    return True


def _shown_by_the_worst(batch: RepairBatch, hints: RepairHints) -> Rereading | None:
    """The misreading that settles most of a few pieces, unless it is one of the faintest kind."""
    winners = []
    for index in batch.strongest(PROBES):
        search = Search(batch, hints, index)
        search.run()
        if search.is_settled() and search.found:
            winners.append(max(search.found, key=lambda each: search.found[each] - each.cost))
    best = max(winners, key=winners.count, default=None)
    if best is None or best.is_damaged or best.is_latin or 2 * winners.count(best) <= PROBES:
        return None
    return best


class Search:
    """The misreadings of one piece, from the likeliest on, until one is conclusive."""

    def __init__(self, batch: RepairBatch, hints: RepairHints, index: int) -> None:
        self.batch, self.hints, self.index = batch, hints, index
        self.odds, text, start, end = batch.suspect(index)
        self.length, self.worst = len(text), text[start:end]
        self.around = text[max(0, start - CONTEXT) : end + CONTEXT]
        self.sample = text[max(0, start - CONTEXT // 2) : min(end, start + SAMPLE) + CONTEXT // 2]
        self.found: dict[Rereading, float] = {}
        self.best = -STRONG_ODDS

    def run(self, may_look_deeper: bool = True) -> None:
        dearest = COMMON + self.odds / ODDS_PER_PAGE_COST
        pages = possible_pages(self.worst, self.around, self.hints.model.wrong_pages, dearest)
        steps = [self.as_utf8, self.as_legacy, self.as_damaged, self.as_western, self.as_wide]
        for step in steps + [self.as_layered] * may_look_deeper:
            step(pages)
            if self.is_settled():
                return

    def as_utf8(self, pages: list[CodePage]) -> None:
        """Near twins of the right page also give UTF-8, but with some wrong characters."""
        partly = []
        for wrong in pages:
            if (option := self.attempt(wrong, self.hints.utf8)) is None:
                continue
            if self.is_settled() and self.batch.is_flawless(option):
                return
            partly.append(wrong)
            if len(partly) == 2 and self.is_settled():  # the first may rest on a sample
                self.batch.weigh(self.index, next(iter(self.found)), True)
        for wrong in partly[:MOST_DAMAGED] if self.best > 0 else ():
            if wrong.is_multi or not self.is_settled():
                self.attempt(wrong, self.hints.utf8, True)

    def as_legacy(self, pages: list[CodePage]) -> None:
        for wrong in pages[:MOST_PAGES]:
            if wrong.cost > DEAREST_BESIDE_WESTERN and pages[0] is self.hints.western:
                return
            for right in self.legacy_readings(wrong):
                self.attempt(wrong, right)
            if wrong is self.hints.western and _IN_LATIN_WORD.search(self.sample):
                for misreading in () if self.is_settled() else self.hints.faintest:
                    self.attempt(wrong, misreading.right)
            if self.is_settled() and self.best > BEYOND_RIVALRY:
                return

    def as_damaged(self, pages: list[CodePage]) -> None:
        for wrong in pages[:MOST_DAMAGED]:
            self.attempt(wrong, self.hints.utf8, True)

    def as_western(self, pages: list[CodePage]) -> None:
        if (western := self.hints.western) in pages:
            self.attempt(western, western)  # ISO-8859-1 has controls for its signs
            for codec in () if _CONTROL.search(self.worst) else BEYOND_DETECTOR:
                self.attempt(western, self.hints.model.page(codec))

    def as_wide(self, pages: list[CodePage]) -> None:
        if len(self.worst) >= LEAST_WIDE and max(self.worst) > LAST_NARROW:
            for codecs in WIDE:
                self.attempt(self.hints.model.page(codecs[0]), self.hints.model.page(codecs[1]))
            wide = self.hints.model.page("utf-16-le")
            for right in () if self.is_settled() else self.legacy_readings(wide):
                self.attempt(wide, right)

    def as_layered(self, pages: list[CodePage]) -> None:
        if self.best > BEYOND_RIVALRY or _CONTROL.search(self.worst):
            return
        for wrong in pages[:MOST_PAGES]:
            for codec in OUTER.get(wrong.codec, ()):
                self.look_under(wrong, self.hints.model.page(codec))

    def is_settled(self) -> bool:
        return self.batch.is_settled(self.index)

    def attempt(self, wrong: CodePage, right: CodePage, is_damaged: bool = False) -> int | None:
        """The new option, if the misreading accounts for some of the piece."""
        misreading = self.hints.misreading(wrong, right, is_damaged)
        if misreading is None or misreading in self.found:
            return None
        if (option := self.batch.weigh(self.index, misreading)) is None:
            return None
        self.found[misreading] = option[1]
        self.best = max(self.best, option[1] - misreading.cost)
        return option[0]

    def legacy_readings(self, wrong: CodePage) -> list[CodePage]:
        """What the detector makes of the stretch, once it is written back."""
        hints = self.hints
        if hints.allowed is not None and len(hints.allowed) <= MOST_PAGES:
            return [page for page in hints.allowed if page is not hints.utf8]
        data = (
            self.worst.encode(wrong.codec, "ignore") if wrong.is_wide else wrong.encode(self.sample)
        )
        readings = RANKER.rank(data, hints.detector_odds).readings()
        charsets = [
            PLANS[index].charset
            for index, _, share in readings
            if share >= LEAST_PROBABILITY and index < len(PLANS)
        ]
        found = [hints.model.page(each.name) for each in charsets if each and each.is_legacy]
        found = [page for page in found if page is not wrong or wrong is hints.western]
        return found[:MOST_ANSWERS]

    def look_under(self, wrong: CodePage, right: CodePage) -> None:
        """Undo a misreading on trust, and credit it with the one that this lays bare."""
        hints, is_cyrillic = self.hints, right.codec in CYRILLIC
        if is_cyrillic and (right is wrong or self.odds < STRONG_ODDS or not self.is_wordlike()):
            return
        if not is_cyrillic and not any(sign in self.around for sign in MAC_LEADS):
            return
        outer = hints.misreading(wrong, right)
        option = outer and self.batch.weigh(self.index, outer, True)
        if not option:
            return
        inner = RepairBatch(self.batch.repair_of(option[0]), hints)
        search = Search(inner, hints, 0) if inner.count == 1 and not option[2] else None
        if search and is_cyrillic:
            for codec in CYRILLIC:
                if codec != right.codec:
                    search.attempt(right, hints.model.page(codec))
                    search.attempt(hints.model.page(codec), right)
        elif search:
            search.attempt(hints.western, hints.utf8)
        is_bare = search and search.is_settled()
        self.batch.credit(option[0], search.best if search and is_bare else -float("inf"))

    def is_wordlike(self) -> bool:
        letters = sum(map(str.isalpha, self.worst))
        return letters >= LEAST_LAYERED and letters > 0.7 * len(self.worst)
