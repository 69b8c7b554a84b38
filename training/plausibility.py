"""Counts the character model that tells text from mojibake.

characters   a record for each code point up to U+FFFF (`Character` in language/structs.pxd)
transitions  the cost of a group, by the last letter's group and whether the word goes on
cases        the cost of a letter's case, by the two cases before it
grams        a hash table of the commonest n-grams: each one's discounted share of its context,
             and the share that it leaves, as a context itself, to shorter ones
"""

import unicodedata
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from training.contexts import Setting, alone, file_name
from training.ornaments import ornament
from training.phrases import ENDINGS, phrase
from training.texts import Library, Urn, load
from training.usage import LANGUAGES, USAGE
from training.writing import HALF_WIDTH_KANA, SUBSTITUTES, write
from ungarble.language.plausibility import SHAPE

Array = NDArray[Any]

BUCKETS = 104_000
CHARACTERS_PER_WEIGHT = 1_200_000
LEAST_WEIGHT = 0.2
# Ideographs need more text for the same cover.
EXTRA_WEIGHT = {"zh": 2.5, "zh-Hant": 2.5, "ja": 2.5, "ko": 2, "th": 1.5, "ru": 1.5, "vi": 1.3}
EXTRA_WEIGHT |= dict.fromkeys(("kk", "hy", "ka", "ur"), 2)  # their encodings are ranked by it
NAME_SHARE, OLD_SPELLING_SHARE = 0.04, 0.3
OLD_SPELLINGS = {"ro": "cp1250", "fa": "cp1256", "vi": "cp1258", "be": "cp866"}
ORNAMENT_SHARE = 0.028
HALF_WIDTH_SHARE = 0.06
# Some code pages have a character for each joined form of an Arabic letter.
JOINED_FORMS, JOINED_SHARE = {"ar": "cp864", "ur": "cp1006"}, 0.15
# Cyrillic and Greek are sometimes typed with the Latin letters that look the same.
LOOKALIKES = str.maketrans("аеорсухјіАЕОТМКНСВοΑΕΟΤ", "aeopcyxjiAEOTMKHCBoAEOT")
LOOKALIKE_SHARE = 0.04
DECOMPOSED_SHARE = 0.01  # as macOS writes file names
LEAST_NAMES = 100  # fewer would be learnt by heart
SHORT = 30
# All emoji beyond U+FFFF are one symbol to the model.
EMOJI = [*"😀" * 24, "❤\ufe0f", "❤", *"♥✨✅✔⭐☺⚡☀★♪→"]

# Phrases are drawn with replacement, so a count of two or three may be a single sighting.
DISCOUNT = 2.5
# Users' text is not the training text: every context leaves at least this to a shorter one.
LEAST_BACKOFF = 0.12
# A repair changes no ASCII, so n-grams of ASCII alone matter little.
ASCII_WORTH = 0.08
# An n-gram that says nothing new still tells how far to trust what follows it.
AS_CONTEXT = 0.15
SIGHTING_BITS = 27
ORNAMENT_FLATTENING = 0.25

NOT_A_LETTER, LOWER, UPPER, CASELESS = range(4)
EMOJI_ROW, ASTRAL_ROW = 0xD83D, 0xD840
# Minus the log of a character's share of its symbol.
IN_SYMBOL = {"digit": 2.3, "separator": 3.5, "emoji": 5.5, "astral": 11.0}
CHARACTER = np.dtype(
    [("symbol", "<u2")]
    + [(name, "u1") for name in ("group", "case", "in_symbol", "in_group", "as_ornament")]
)


class Grams(NamedTuple):
    """The distinct n-grams of one length."""

    keys: Array
    contexts: Array  # a number for each distinct context, in order
    context_keys: Array  # by that number
    shares: Array
    worth: Array


def train(folder: Path) -> dict[str, bytes]:
    library = load(folder, tuple(LANGUAGES))
    text = "\n".join(_text_of(library, language) for language in LANGUAGES)
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    is_emoji = (codes >= 0x1F000) & (codes < 0x1FB00)
    codes = np.where(codes > 0xFFFF, np.where(is_emoji, EMOJI_ROW, ASTRAL_ROW), codes)
    codes = codes.astype(np.uint16)
    characters = _characters(np.bincount(codes, minlength=1 << 16))
    cases = characters["case"][codes]
    return {
        "characters": characters.tobytes(),
        "transitions": _transitions(characters["group"][codes], cases).tobytes(),
        "cases": _cases(cases, codes >= 0x80).tobytes(),
        "grams": _table(_count_grams(characters["symbol"][codes])).tobytes(),
    }


def _text_of(library: Library, language: str) -> str:
    rng = Random(f"plausibility {language}")
    weight = max(LEAST_WEIGHT, min(2, USAGE.get(language, (0,))[0]))
    wanted = CHARACTERS_PER_WEIGHT * weight * EXTRA_WEIGHT.get(language, 1)
    lines = []
    while wanted > 0:
        lines.append(line_in(rng, library, language))
        wanted -= len(lines[-1])
    return "\n".join(lines)


def line_in(rng: Random, library: Library, language: str) -> str:
    if rng.random() < ORNAMENT_SHARE:
        return ornament(rng, library)
    names = library.names.get(language, ())
    if len(names) > LEAST_NAMES and rng.random() < NAME_SHARE:
        line = rng.choice(names) + ENDINGS.draw(rng)
    else:
        line = phrase(rng, library, language)
    line = _respelled(rng, line, language)
    return SETTINGS.draw(rng)(rng, library, line) if len(line) <= SHORT else line


def _respelled(rng: Random, line: str, language: str) -> str:
    if language in OLD_SPELLINGS and rng.random() < OLD_SPELLING_SHARE:
        return line.translate(SUBSTITUTES[OLD_SPELLINGS[language]])
    if (codec := JOINED_FORMS.get(language)) and rng.random() < JOINED_SHARE:
        return write(line, codec).decode(codec) or line
    if rng.random() < LOOKALIKE_SHARE:
        chosen = rng.sample(list(LOOKALIKES.items()), rng.randint(4, len(LOOKALIKES)))
        line = line.translate(dict(chosen))
    if language == "ja" and rng.random() < HALF_WIDTH_SHARE:
        return line.translate(HALF_WIDTH_KANA)
    return unicodedata.normalize("NFD", line) if rng.random() < DECOMPOSED_SHARE else line


def _numbered(rng: Random, library: Library, piece: str) -> str:
    return f"{rng.randrange(30):02}{rng.choice((' - ', '. ', ' ', '_', ''))}{piece}"


def _in_english(rng: Random, library: Library, piece: str) -> str:
    before, after = (library.english.words.draw(rng) for _ in range(2))
    return rng.choice(("{} {} {}", "{}: {}", "{} - {} ({})", "{}/{}/{}")).format(
        before, piece, after
    )


def _with_emoji(rng: Random, library: Library, piece: str) -> str:
    emoji = rng.choice(EMOJI) * rng.choice((1, 1, 1, 2, 3))
    return piece + rng.choice(("", " ", " ")) + emoji


# Where a short phrase stands. Mojibake is mostly met in file names, tags and messages.
SETTINGS: Urn[Setting] = Urn(
    {alone: 74, file_name: 9, _numbered: 5, _in_english: 8, _with_emoji: 4}.items()
)


def _costs(chances: Array) -> Array:
    costs = -np.log(np.maximum(chances, 1e-30)) * SHAPE["steps"]
    return np.clip(np.rint(costs), 0, 255).astype(np.uint8)


def _symbol(character: str) -> tuple[str, float]:
    """What stands for a character in n-grams, and what it costs to say which one it was."""
    if character.isascii() and not character.isalpha() and character not in " \n'-,.":
        return ("0", IN_SYMBOL["digit"]) if character.isdigit() else (" ", IN_SYMBOL["separator"])
    if ord(character) in (EMOJI_ROW, ASTRAL_ROW):
        return character, IN_SYMBOL["emoji" if ord(character) == EMOJI_ROW else "astral"]
    return " " if character == "\n" else character.lower()[0], 0


def _case(character: str) -> int:
    if unicodedata.category(character)[0] not in "LM" or character in "ªº":
        return NOT_A_LETTER
    return UPPER if character.isupper() else LOWER if character.islower() else CASELESS


def _group(symbol: str) -> str:
    if symbol.isascii():
        return "ASCII letter" if symbol.isalpha() else symbol
    if ord(symbol) in (EMOJI_ROW, ASTRAL_ROW):
        return f"signs {ord(symbol)}"
    if unicodedata.category(symbol) in ("Cc", "Cn", "Co", "Cs"):
        return "no character"
    if (name := unicodedata.name(symbol, "unnamed")).startswith("BOX DRAWINGS"):
        return name.split()[2] if name.split()[2] in ("LIGHT", "DOUBLE", "HEAVY") else "MIXED BOX"
    if _case(symbol) == NOT_A_LETTER:
        return f"signs {ord(symbol) >> 8}"
    return name.split()[0]


def _characters(counts: Array) -> Array:
    table = np.zeros(1 << 16, CHARACTER)
    everything = list(map(chr, range(1 << 16)))
    symbols, in_symbol = zip(*map(_symbol, everything), strict=True)
    table["symbol"] = list(map(ord, symbols))
    table["in_symbol"] = _costs(np.exp(-np.array(in_symbol)))
    table["case"] = list(map(_case, everything))
    names = list(map(_group, symbols))
    sizes: Counter[str] = Counter()
    for name, count in zip(names, counts.tolist(), strict=True):
        sizes[name] += count + 1
    # Group 0 stands for the start of the text, and 1 for all the smallest groups.
    largest = sizes.most_common(SHAPE["groups"] - 2)
    numbers = {name: number for number, (name, _) in enumerate(largest, 2)}
    table["group"] = [numbers.get(name, 1) for name in names]
    seen = np.bincount(table["symbol"], counts, 1 << 16) + 1
    is_symbol = np.bincount(table["symbol"], minlength=1 << 16) > 0
    for field, weights in (("in_group", seen), ("as_ornament", seen**ORNAMENT_FLATTENING)):
        totals = np.bincount(table["group"], weights * is_symbol)
        table[field] = _costs(weights[table["symbol"]] / totals[table["group"]])
    as_ornament = table["as_ornament"].astype(int) + table["in_symbol"]
    table["as_ornament"] = np.minimum(as_ornament, 255)
    return table


def _transitions(groups: Array, cases: Array) -> Array:
    size = SHAPE["groups"]
    places = np.arange(len(groups), dtype=np.int32)
    scripts = groups[np.maximum.accumulate(places * (cases != NOT_A_LETTER))].astype(np.int32)
    rows = 2 * scripts + (cases != NOT_A_LETTER)
    counts = np.bincount(rows[:-1] * size + groups[1:], minlength=2 * size * size)
    counts = counts.reshape(2 * size, size).astype(float)
    overall = counts.sum(0) + 100
    overall /= overall.sum()
    # A script that was hardly seen is taken to go on as it began.
    counts[np.arange(4, 2 * size), np.arange(4, 2 * size) // 2] += 100
    counts += 100 * overall
    # The training text keeps to one script far more than titles and file names do.
    mixing = np.tile([0.1, 0.002], size)[:, None]
    return _costs((1 - mixing) * counts / counts.sum(1, keepdims=True) + mixing * overall)


def _cases(cases: Array, is_non_ascii: Array) -> Array:
    histories = (cases[:-2] * 4 + cases[1:-1]) * 2 + is_non_ascii[2:]
    counts = np.bincount(histories * 4 + cases[2:], minlength=128).reshape(32, 4) + 1.0
    chances = np.ones_like(counts)
    cased = counts[:, LOWER : UPPER + 1]
    chances[:, LOWER : UPPER + 1] = cased / cased.sum(1, keepdims=True)
    return _costs(chances)


def _mixed(values: Array) -> Array:
    keys: Array = values * np.uint64(SHAPE["mix"])
    keys ^= keys >> np.uint64(32)
    keys *= np.uint64(SHAPE["mix"])
    return keys


def _count_grams(symbols: Array) -> list[Grams]:
    """An n-gram's value is the key of its context with its last symbol in the low 16 bits."""
    values, is_non_ascii = symbols.astype(np.uint64), symbols >= 0x80
    found = [_count(values, is_non_ascii)]
    for _ in range(1, SHAPE["order"]):
        keys, symbols = _mixed(values), symbols[1:]
        values = keys[:-1] >> np.uint64(16) << np.uint64(16) | symbols
        is_non_ascii = is_non_ascii[:-1] | (symbols >= 0x80)
        grams = _count(values, is_non_ascii)
        novelty = _novelty(grams, _mixed(values), found[-1], keys[1:])
        found.append(grams._replace(worth=grams.worth * novelty))
    found[0].worth[:] = np.inf
    return found


def _count(values: Array, is_non_ascii: Array) -> Grams:
    non_ascii, non_ascii_counts = np.unique(values[is_non_ascii], return_counts=True)
    plain, plain_counts = np.unique(values[~is_non_ascii], return_counts=True)
    grams = np.concatenate([non_ascii, plain])
    counts = np.concatenate([non_ascii_counts, plain_counts])
    worth = np.concatenate([non_ascii_counts - DISCOUNT, (plain_counts - DISCOUNT) * ASCII_WORTH])
    context_keys, contexts = np.unique(grams >> np.uint64(16), return_inverse=True)
    shares = (counts - DISCOUNT) / np.bincount(contexts, counts)[contexts] * (1 - LEAST_BACKOFF)
    often = counts > DISCOUNT
    return Grams(_mixed(grams[often]), contexts[often], context_keys, shares[often], worth[often])


def _novelty(grams: Grams, keys: Array, shorter: Grams, shorter_keys: Array) -> Array:
    """How far each n-gram's share is from that of its ending. The keys are of every position."""
    # A hash table is many times faster than a sort; the few that collide get a middling value.
    shift = np.uint64(64 - SIGHTING_BITS)
    sightings = np.zeros(1 << SIGHTING_BITS, np.int32)
    sightings[keys >> shift] = np.arange(len(keys), dtype=np.int32)
    places = sightings[grams.keys >> shift]
    order = np.argsort(shorter.keys)
    endings = order[np.searchsorted(shorter.keys[order], shorter_keys[places]) % len(order)]
    distance = np.log(grams.shares / shorter.shares[endings])
    return np.where(keys[places] == grams.keys, np.maximum(distance, -distance / 2) + AS_CONTEXT, 1)


def _table(lengths: list[Grams]) -> Array:
    """Each bucket keeps the worthiest of the n-grams that fall into it."""
    keys = np.concatenate([grams.keys for grams in lengths])
    buckets = ((keys >> np.uint64(32)) * np.uint64(BUCKETS) >> np.uint64(32)).astype(np.int64)
    fingerprints = (keys >> np.uint64(16) & np.uint64(0xFFFF)).astype(np.uint32)
    order = np.argsort(-np.concatenate([grams.worth for grams in lengths]), kind="stable")
    _, distinct = np.unique((buckets << 16 | fingerprints)[order], return_index=True)
    order = order[np.sort(distinct)]
    order = order[np.argsort(buckets[order], kind="stable")]
    slots = np.full(len(keys), SHAPE["slots"])
    slots[order] = np.arange(len(order)) - np.searchsorted(buckets[order], buckets[order])
    kept = slots < SHAPE["slots"]

    kept_by_length = np.split(kept, np.cumsum([len(grams.keys) for grams in lengths])[:-1])
    backoffs = [*map(_backoffs, lengths, lengths[1:], kept_by_length[1:])]
    backoffs.append(np.ones(len(lengths[-1].keys)))
    shares = _costs(np.concatenate([grams.shares for grams in lengths])).astype(np.uint32)
    entries = fingerprints << 16 | shares << 8 | _costs(np.concatenate(backoffs))
    table = np.zeros((BUCKETS, SHAPE["slots"]), "<u4")
    table[buckets[kept], slots[kept]] = entries[kept]
    return table


def _backoffs(grams: Grams, longer: Grams, kept: Array) -> Array:
    """For each n-gram, the share of what follows it that no longer n-gram in the table takes."""
    taken = np.bincount(longer.contexts, longer.shares * kept, len(longer.context_keys))
    places = np.searchsorted(longer.context_keys, grams.keys >> np.uint64(16))
    left: Array = 1 - taken[np.minimum(places, len(taken) - 1)]
    return left
