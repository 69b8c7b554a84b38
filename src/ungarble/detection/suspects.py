# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""Whether text in a legacy encoding has parts in another one: quick to say no.

Most input is in one encoding, so the checks go from cheap to dear. A scan finds odd places. The
network reads only those. The character model must then agree that the other reading is language,
since frames and drawings are odd too.
"""

from __future__ import annotations

from codecs import utf_32_le_encode
from functools import lru_cache
from itertools import islice, permutations
from operator import sub

from ungarble.charsets.decoding import UNDEFINED, byte_table, decode, gaps
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import model
from ungarble.detection.model import PLANS, RANKER, classes_of, mask_of
from ungarble.kernel.oddity import Profile, may_switch
from ungarble.kernel.ranking import NEIGHBOURHOOD_STEP
from ungarble.kernel.scans import find_boundary, find_high

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.language.plausibility import Model

# All measures are in units of log-probability.
ODD = 3.0  # fewer than one phrase in a hundred is so odd in its own encoding
UNUSED = 5.0  # a byte without a character, which the network takes for a stray one
KANA_IN_GBK = 0.7  # for each lead byte of kana, which GBK and EUC-JP share
SPACE_IN_GBK = 1.5  # Korean reads as common Chinese characters, but has spaces between its words
LIKE_UTF8 = 5.0
# A continuation byte is there by chance one time in six. With no class in the network to check
# that, it has to count for more.
PER_EVIDENCE, PER_EVIDENCE_ALONE = 1.7, 2.5
# The network expects UTF-8, which is no reason to expect it amid something else.
UTF8_HANDICAP = 3.0
BY_CHARACTERS, BY_NETWORK = 0.8, 0.5  # they see much the same, so neither counts in full
LOST_CHARACTER = 8.0  # on top of its own cost: a reading with no invalid bytes is far likelier
LEAST_LEAD = 5.0  # of another encoding on a passage, by the network and by the character model

MOST_SUSPECTS = 2
CHECKED, CHECKED_LINES = 2000, 40  # bytes and lines of a part that the character model reads
# Two encodings leave the network less sure than this, unless one of them is a small part.
UNTROUBLED = 0.98
PROBES_IN_DOUBT, CLOSE_PROBES = 4, 8  # places that the network reads although they are not odd
LINE, PASSAGE, LEAD_IN = 160, 400, 24  # bytes

MOST_MIXTURES = 256  # whose profiles are kept

UTF8, _GBK, _HKSCS = BY_NAME["utf-8"], BY_NAME["gb18030"], BY_NAME["big5hkscs"]
_UNUSED = {UNDEFINED, *map(chr, range(0x80, 0xA0))}
_LEGACY_ONLY = model.pack_odds(model.NOT_LEGACY)
# Czech in ISO-8859-2 reads as Slovak and Polish letters, so the sign is a letter under two bytes.
_TWICE = {BY_NAME["cp1250"]: ((0x9A, 0xB9), (0x9E, 0xBE))}

_model: Model | None = None
_profiles: dict[Charset, Profile] = {}
_odds: dict[tuple[Charset, ...], bytes] = {}


def may_be_mixed(
    data: bytes,
    charset: Charset,
    priors: Priors | None,
    confidence: float = 1.0,
    is_digest: bool = False,
) -> bool:
    """Of input whose best single encoding is a legacy one, with that confidence."""
    if find_utf8(data, charset) < len(data):
        return True
    if not may_switch(data):
        return False
    is_in_doubt = confidence < UNTROUBLED or charset.is_rare
    is_close = is_digest or charset.is_rare or charset is _HKSCS
    if charset.is_rare:  # two common encodings can pass for a rare one
        charset = likeliest_legacy(data)
    places = _odd_places(data, charset, is_close)
    if is_in_doubt or is_digest:
        places += _spread_places(data, PROBES_IN_DOUBT)
    return bool(places) and any(_rivals_at(data, places, charset, priors))


def profile_of(charset: Charset) -> Profile:
    if charset not in _profiles:
        _profiles[charset] = _profile(charset, _byte_costs(charset))
    return _profiles[charset]


@lru_cache(MOST_MIXTURES)
def profiles_among(charsets: tuple[Charset, ...]) -> list[Profile]:
    """A byte that code pages read alike costs the same in each, since it cannot tell them apart."""
    costs = {each: _byte_costs(each) for each in charsets}
    for one, other in permutations([each for each in charsets if each.is_single_byte], 2):
        for byte in range(0x80) if costs[one] and costs[other] else ():
            if byte_table(one)[0x80 + byte] == byte_table(other)[0x80 + byte]:
                costs[one][byte::0x80] = map(min, costs[one][byte::0x80], costs[other][byte::0x80])
    return [_profile(each, costs[each]) for each in charsets]


def _byte_costs(charset: Charset) -> list[float]:
    weights = model.SECTIONS["neighbourhoods"].cast("b")
    costs = [
        -NEIGHBOURHOOD_STEP * weight
        for index in classes_of(charset)[:1]
        for weight in weights[index :: model.SLOTS]
    ]
    if charset.is_single_byte:
        upper = byte_table(charset)[0x80:]
        costs = [cost + UNUSED * (upper[at % 128] in _UNUSED) for at, cost in enumerate(costs)]
    if charset is _GBK:
        costs = [cost + KANA_IN_GBK * (at % 128 in (0x24, 0x25)) for at, cost in enumerate(costs)]
    return costs


def _profile(charset: Charset, costs: list[float]) -> Profile:
    characters = byte_table(charset) if charset.is_single_byte and costs else ""
    per_space = SPACE_IN_GBK if charset is _GBK else 0
    return Profile(costs, characters, PER_EVIDENCE if costs else PER_EVIDENCE_ALONE, per_space)


def costs_in(passage: bytes, charsets: tuple[Charset, ...]) -> list[float]:
    """In UTF-8 and then in each of some legacy encodings, by both models."""
    readings = (cost_as_text(decode(passage, charset)) for charset in (UTF8, *charsets))
    if not all(map(classes_of, charsets)):
        return list(readings)
    pairs = zip(readings, _costs_by_network(passage, charsets), strict=True)
    return [BY_CHARACTERS * one + BY_NETWORK * other for one, other in pairs]


def _costs_by_network(passage: bytes, charsets: tuple[Charset, ...]) -> list[float]:
    classes = [model.UTF8_CLASS, *(classes_of(charset)[0] for charset in charsets)]
    if charsets not in _odds:
        odds = [0 if index in classes else model.RULED_OUT for index in range(model.SLOTS)]
        _odds[charsets] = model.pack_odds(odds)
    ranking = RANKER.rank(passage, _odds[charsets])
    costs = [UTF8_HANDICAP - ranking.score_of(classes[0])]
    for index in classes[1:]:
        alike = ranking.reading_of(index)  # the same text has the same cost
        costs.append(-max([ranking.score_of(other) for other in classes if alike >> other & 1]))
    return costs


def likeliest_legacy(data: bytes) -> Charset:
    charset: Charset | None = PLANS[RANKER.rank(data, _LEGACY_ONLY).best].charset
    return charset if charset and charset.is_legacy else BY_NAME["cp1252"]


def suspect_places(block: bytes, charset: Charset) -> list[tuple[float, int]]:
    """The places in a block of a large input that its digest should show, and their oddity."""
    places = _odd_places(block, charset)[:2]
    if (start := find_utf8(block, charset)) < len(block):
        places.append((1e3, start))
    return places


def find_utf8(data: bytes, charset: Charset, least: float = LIKE_UTF8) -> int:
    """The offset of the first passage that may well be UTF-8 and not `charset`, or the length."""
    profile, end = profile_of(charset), 0
    while found := profile.next_utf8(data, end, profile_of(UTF8), least):
        _, start, end = found
        if least < LIKE_UTF8:
            return int(start)
        passage = _passage(data, start, end)
        if classes_of(charset) and sub(*_costs_by_network(passage, (charset,))) > LEAST_LEAD:
            continue  # which saves asking the character model
        if sub(*costs_in(passage, (charset,))) <= -LEAST_LEAD:
            return int(start)
    return len(data)


def find_other_legacy(lines: bytes, charset: Charset, priors: Priors | None) -> int:
    """An offset in the first line that, judged alone, is in another encoding; or the length."""
    place, profile = 0, profile_of(charset)
    while (place := profile.next_odd_line(lines, place, ODD)) < len(lines):
        line = _line_at(lines, place)
        if _rival_in([line], charset, priors):
            break
        place = _line_end(lines, place, len(lines))
    return place


def rivals(data: bytes, charset: Charset, priors: Priors | None) -> Iterator[Charset]:
    """Legacy encodings that parts of `data` seem to be in, by a close look."""
    if not classes_of(charset):
        return iter(())
    places = _odd_places(data, charset, is_close=True) + _spread_places(data, CLOSE_PROBES)
    return _rivals_at(data, places, charset, priors)


def _spread_places(data: bytes, count: int) -> list[tuple[float, int]]:
    """Evenly from one end to the other, odd or not."""
    reach = max(len(data) - LEAD_IN, 0)
    return [(0.0, find_high(data, reach * step // (count - 1))) for step in range(count)]


def _rivals_at(
    data: bytes, places: list[tuple[float, int]], charset: Charset, priors: Priors | None
) -> Iterator[Charset]:
    for _, place in places:
        if rival := _rival_in(_passages_at(data, find_boundary(data, place)), charset, priors):
            yield rival


def gain_as_language(data: bytes, own: Charset, rival: Charset) -> float:
    """How much likelier the rival's reading is as language than one's own is, even as ornament.

    Line by line, or the price of beginning an ornament would be paid only once.
    """
    lines = data[: find_boundary(data, CHECKED)].splitlines()
    pairs = [(decode(line, own), decode(line, rival)) for line in lines if not line.isascii()]
    return sum(
        cost_as_text(ours, True) - cost_as_text(theirs)
        for ours, theirs in pairs[:CHECKED_LINES]
        if ours != theirs
    )


def gain_as_utf8(data: bytes, charsets: tuple[Charset, ...]) -> float:
    """Over the best of some legacy encodings. A rule of one repeated sign gains nothing."""
    as_utf8, *as_legacy = costs_in(data, charsets)
    own, *others = (cost_as_text(decode(data, each), True) for each in (UTF8, *charsets))
    return min(min(as_legacy) - as_utf8, min(others) - own)


def cost_as_text(text: str, may_be_ornament: bool = False) -> float:
    costs = _character_model().costs(utf_32_le_encode(text)[0])
    return sum(
        memoryview(costs).cast("f")[may_be_ornament::2].tolist()
    ) + LOST_CHARACTER * text.count("\ufffd")


def _character_model() -> Model:
    global _model  # loaded late, since most input never needs it
    if _model is None:
        from ungarble.language.plausibility import CHARACTER_MODEL

        _model = CHARACTER_MODEL
    return _model


def _odd_places(data: bytes, charset: Charset, is_close: bool = False) -> list[tuple[float, int]]:
    places: list[tuple[float, int]] = profile_of(charset).odd_places(data, ODD)
    del places[MOST_SUSPECTS + is_close :]
    if is_close and charset.is_multi_byte:  # an extension may read what another encoding left
        plain = PLANS[classes_of(charset)[0]].charset or charset
        places += [(ODD, start) for start, _, _ in islice(gaps(data, plain), 1)]
    for own, other in _TWICE.get(charset, ()):
        if own in data and other in data:
            places += [(ODD, data.find(other)), (ODD, data.rfind(other))]
    return places


def _passages_at(data: bytes, place: int) -> Iterator[bytes]:
    yield _line_at(data, place)
    yield _passage(data, place, find_boundary(data, place + PASSAGE))
    yield _passage(data, find_high(data, find_boundary(data, place - PASSAGE)), place)


def _rival_in(
    passages: Iterator[bytes] | list[bytes], charset: Charset, priors: Priors | None
) -> Charset | None:
    """Each passage is read only if the one before left a doubt."""
    for passage in passages:
        ranking = RANKER.rank(passage, _LEGACY_ONLY if priors is None else priors.legacy_odds)
        rival: Charset | None = PLANS[ranking.best].charset
        if ranking.members & mask_of(charset) or rival is None or not rival.is_legacy:
            break
        lead = ranking.score_of(ranking.best) - ranking.score_of(classes_of(charset)[0])
        if lead >= LEAST_LEAD and gain_as_language(passage, charset, rival) >= LEAST_LEAD:
            return rival
    return None


def _line_at(data: bytes, place: int) -> bytes:
    return _passage(data, place, find_boundary(data, _line_end(data, place, place + LINE)))


def _line_end(data: bytes, place: int, limit: int) -> int:
    line_feed = data.find(b"\n", place, limit)
    limit = limit if line_feed < 0 else line_feed
    carriage_return = data.find(b"\r", place, limit)
    return limit if carriage_return < 0 else carriage_return


def _passage(data: bytes, place: int, end: int) -> bytes:
    """With the ASCII before and after it on its line."""
    start, end = place, max(end, place)
    earliest = max(place - LEAD_IN, 0)
    while start > earliest and 0x20 <= data[start - 1] < 0x80:
        start -= 1
    after = data[end : _line_end(data, end, end + LEAD_IN)]
    return data[start:end] + after[: find_high(after, 0)]
