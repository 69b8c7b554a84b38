"""Counts the tables of byte pairs: see kernel/pairs.py.

An entry is the log of how much likelier a step is in all encodings together than in its own. A step
into bytes above 127 is priced as a pair, since the letter before an accent tells as much as the
accent; any other step, by its second byte given its first.
"""

import unicodedata
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training import documents, other_encodings
from training.chunks import chunks
from training.classes import CLASSES, INDEX, SLOTS, rule_sections
from training.phrases import phrase
from training.samples import ALL_LANGUAGES, make_samples
from training.texts import Library, load
from training.usage import LANGUAGES as ALL_LANGUAGE_NAMES
from training.usage import USAGE
from training.writing import write
from ungarble.charsets.decoding import byte_table, decode
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.rare_encodings import BASES, RARE_ENCODINGS
from ungarble.kernel.pairs import SHAPE

Array = NDArray[Any]

CHUNKS = 4
NAMES = [
    name
    for name in dict.fromkeys([*(each.codec for each in CLASSES), *RARE_ENCODINGS])
    if name == "utf-8" or (name in BY_NAME and BY_NAME[name].is_legacy and name not in BASES)
]
LANGUAGES = {
    name: RARE_ENCODINGS[name][1].split()
    if name in RARE_ENCODINGS
    else [language for language, (_, shares) in USAGE.items() if name in shares]
    for name in NAMES
}
UTF8_SHARE = 0.2  # of the other encodings, in which a stray passage may be
# Users' text is not the training text: every context leaves this much to its kind of byte.
BACKOFF, SIGHTINGS = 0.05, 30
# A rare code page is a twin of a common one that reads this share of its text alike. It
# shows in the bytes that it reads otherwise, and uses so many times as often.
TWIN_SHARE, TWIN_RATIO, LEAST_USE = 0.4, 4, 1e-3
OWN_LETTER = 0.002  # of a language's letters outside ASCII; rarer ones come from foreign names
CHEAPEST, DEAREST = -6, 10  # nats for one step


def train(folder: Path) -> dict[str, bytes]:
    texts: dict[str, list[bytes]] = defaultdict(list)
    for chunk in chunks(_samples, folder, "pairs", CHUNKS):
        for name, data in chunk:
            texts[name].append(data)
    joined = {name: np.frombuffer(b"\n".join(texts[name]), np.uint8) for name in NAMES}
    counts = {name: _count(data[:-1], data[1:]) for name, data in joined.items()}
    # By the root of their use, since a rare encoding should be noticed too.
    weights = {name: len(texts[name]) ** 0.5 / counts[name].sum() for name in NAMES}
    others = sum(weights[name] * counts[name] for name in NAMES if name != "utf-8")
    others = others / others.sum() * (1 - UTF8_SHARE) + UTF8_SHARE * _shares(counts["utf-8"])
    background = _steps(others + 1e-9)
    tables = [
        zlib.compress(_table(name, joined[name], counts[name], background), 9) for name in NAMES
    ]
    return _twins(counts) | {
        "alphabets": _alphabets(load(folder, tuple(ALL_LANGUAGE_NAMES))),
        "names": "\n".join(NAMES).encode(),
        "starts": np.cumsum([0, *map(len, tables)]).astype("<u4").tobytes(),
        "tables": b"".join(tables),
    }


def _twins(counts: dict[str, Array]) -> dict[str, bytes]:
    tables = [name for name in NAMES if BY_NAME[name].is_single_byte]
    uses = {name: _shares(counts[name].sum(0)[0x80:]) for name in tables}
    upper = {name: np.array(list(byte_table(BY_NAME[name])[0x80:])) for name in tables}
    names, values = [], np.zeros((SLOTS, 0x80), bool)
    for index, each in enumerate(CLASSES):
        twins = []
        for name in tables if each.codec in tables else ():
            is_alike, own = upper[each.codec] == upper[name], uses[each.codec]
            if name in RARE_ENCODINGS and uses[name] @ is_alike >= TWIN_SHARE:
                twins.append(name)
                values[index] |= ~is_alike & (uses[name] > np.maximum(TWIN_RATIO * own, LEAST_USE))
        names.append(" ".join(twins))
    return {
        "twins": "\n".join(names).encode(),
        "twin-values": np.packbits(values, axis=1, bitorder="little").tobytes(),
    }


def _alphabets(library: Library) -> bytes:
    """For each class, the bytes of each of its languages: its letters, and all the signs."""
    masks = np.zeros((SLOTS, SHAPE["alphabets"], 0x80), bool)
    for index, each in enumerate(CLASSES):
        if each.kind != "single" or each.codec not in LANGUAGES:
            continue
        upper = byte_table(BY_NAME[each.codec])[0x80:]
        for row, language in enumerate(LANGUAGES[each.codec]):
            lines = library.texts[language].non_ascii_lines.items
            data = write("".join(lines[:: len(lines) // 4000 + 1]), each.codec, True)
            used = Counter(data.decode(each.codec).lower())
            least = OWN_LETTER * sum(used[char] for char in upper if char.isalpha())
            masks[index, row] = [
                not char.isalpha() or used[char.lower()[0]] > least for char in upper
            ]
    return np.packbits(masks, axis=-1, bitorder="little").tobytes()


def _samples(library: Library, seed: str, count: int) -> list[tuple[str, bytes]]:
    """Those of the network, and as much again for every encoding alike."""
    rng = Random(seed)
    found = [
        (sample.rare or CLASSES[sample.label].codec, sample.data)
        for sample in make_samples(library, seed, count // 2)
        if sample.rare or (sample.label < len(CLASSES) and sample.label != INDEX["utf-8"])
    ]
    for _ in range(count // 4):
        name = rng.choice(NAMES) if rng.random() < 0.85 else "utf-8"
        language = rng.choice(LANGUAGES[name]) if name != "utf-8" else ALL_LANGUAGES.draw(rng)
        if name != "utf-8" and language in USAGE and rng.random() < 0.2:
            found.append((name, documents.document(rng, library, language, name)))
        else:
            make = rng.choice((phrase, other_encodings.passage))
            found.append((name, write(make(rng, library, language), name, drop_unwritable=True)))
    return found


def _count(first: Array, second: Array) -> Array:
    counts = np.bincount(first.astype(np.int32) << 8 | second, minlength=1 << 16).reshape(256, 256)
    counts[:0x80, :0x80] = 0
    # A ruled line is one sighting, however long.
    np.fill_diagonal(counts, np.minimum(counts.diagonal(), counts.sum(1) - counts.diagonal()))
    return counts.astype(float)


def _shares(counts: Array, axis: int | None = None) -> Array:
    shares: Array = counts / np.maximum(counts.sum(axis, keepdims=True), 1e-30)
    return shares


def _steps(counts: Array) -> Array:
    """[first][second]: of a pair among those that leave ASCII, or of a byte after a high one."""
    return np.vstack([_shares(counts[:0x80]), _shares(counts[0x80:], 1)]) + 1e-30


def _kinds(name: str) -> Array:
    """[byte][kind]: small letters, capitals, digits and so on, apart below and above 128."""
    chars = [(decode(bytes([byte]), BY_NAME[name]) or "\ufffd")[0] for byte in range(256)]
    kinds = [
        f"{byte >> 7}{'Zs' if char.isspace() else unicodedata.category(char)}"
        for byte, char in enumerate(chars)
    ]
    if name == "utf-8":
        kinds[0x80:] = [f"{max(byte >> 4, 11)}" for byte in range(0x80, 0x100)]
    kinds = [kind[:2] if kind[1:2] in ("P", "S") else kind for kind in kinds]
    return np.array([[kind == each for each in sorted(set(kinds))] for kind in kinds], float)


def _smoothed(counts: Array, kinds: Array) -> Array:
    """Toward what follows that kind of byte, and what follows that byte by kind."""
    uses = counts.sum(0) + 0.02
    in_kind = _shares(kinds * uses[:, None], 0)
    by_kinds = _shares(kinds.T @ counts @ kinds + 0.1, 1)
    next_kinds = _shares(counts @ kinds + SIGHTINGS * kinds @ by_kinds, 1)
    totals = counts.sum(1, keepdims=True)
    totals[:0x80] += 2e-4 * totals[:0x80].sum()  # any sign may stand before a word
    smoothed: Array = counts + (SIGHTINGS + BACKOFF * totals) * (next_kinds @ in_kind.T)
    smoothed[:0x80] *= totals[:0x80] / smoothed[:0x80].sum(1, keepdims=True)
    smoothed[:0x80, :0x80] = 0
    return smoothed


def _table(name: str, data: Array, counts: Array, background: Array) -> bytes:
    if name in INDEX and CLASSES[INDEX[name]].kind == "multi":
        odds = _by_characters(name, data, background)
    else:
        odds = np.log(background / _steps(_smoothed(counts, _kinds(name))))
        odds[:0x80, :0x80] = 0
    return np.rint(odds.clip(CHEAPEST, DEAREST) * SHAPE["steps"]).astype(np.int8).T.tobytes()


def _by_characters(name: str, data: Array, background: Array) -> Array:
    rules = rule_sections()
    lengths = np.frombuffer(rules["lengths"], np.uint8).reshape(-1, 128, 256)
    lengths = lengths[rules["slots"][INDEX[name]]] & 7
    at, sizes = _character_starts(data, lengths)
    is_first = np.append(True, at[1:] != at[:-1] + sizes[:-1])
    is_last = np.append(is_first[1:], True)
    counts = np.bincount((data[at].astype(int) - 0x80) << 8 | data[at + 1], minlength=1 << 15)
    counts = counts.reshape(128, 256) * 1.0
    is_single, is_pair = lengths == 1, lengths >= 2
    # Any character of a row that is in use may turn up, as in names.
    rows = (counts * is_pair).sum(1, keepdims=True) / np.maximum(is_pair.sum(1, keepdims=True), 1)
    chances = (counts + is_pair * (BACKOFF * rows + 0.2) + 1e-3) / len(at)
    going_on = 1 - is_last.mean()
    leads = _shares(background[:0x80, 0x80:].sum(0) + background[0x80:, 0x80:].mean(0))[:, None]
    odds = np.zeros((256, 256))
    odds[0x80:] = np.log(0.7 * leads * background[0x80:] / (going_on * chances))
    singles = np.log(0.7 * leads / (going_on * chances.sum(1, keepdims=True)))
    odds[0x80:] = np.where(is_single, singles, odds[0x80:])
    kinds = _kinds("ascii")[:0x80]

    def by_kind(beside: Array, share: float, usual: Array) -> Array:
        seen = np.bincount(beside[beside < 0x80], minlength=0x80) @ kinds + 1
        result: Array = kinds @ np.log((usual @ kinds + 1e-9) / (share * seen / seen.sum()))
        return result

    before = by_kind(data[at[is_first] - 1], 1, background[:0x80].sum(1))
    odds[:0x80, 0x80:] = before[:, None]
    usual = leads[:, 0] @ background[0x80:, :0x80]
    odds[0, :0x80] = by_kind(data[(at + sizes)[is_last]], 1 - going_on, usual)
    return odds


def _character_starts(data: Array, lengths: Array) -> tuple[Array, Array]:
    text, table = data.tobytes(), np.maximum(lengths, 1).tobytes()
    starts, sizes, free = [], [], 0
    for at in np.flatnonzero(data[:-4] >= 0x80).tolist():
        if at >= free:
            starts.append(at)
            sizes.append(table[(text[at] - 0x80) << 8 | text[at + 1]])
            free = at + sizes[-1]
    return np.array(starts), np.array(sizes)
