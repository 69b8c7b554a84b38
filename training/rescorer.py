"""Fits the re-scorer, the gates that call it, and the weights of mixed input.

It runs the product's own code, so the other models must be in place when this process starts.
"""

from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from training import label_weights, mixtures, other_encodings, samples
from training.authors import signs_in
from training.chunks import chunks
from training.classes import CLASSES, INDEX
from training.network import Layer, in_blocks, schedule
from training.phrases import signed, with_sign
from training.samples import OTHERS_IN_USE, Sample, make_samples
from training.texts import Library, Urn, load
from training.usage import LANGUAGES
from training.writing import write
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import model
from ungarble.detection.hints import priors_for
from ungarble.detection.policy import DOUBTFUL_BELOW
from ungarble.detection.rare_encodings import EXTENSIONS, RARE_ENCODINGS
from ungarble.detection.rescorer import SHAPE
from ungarble.detection.scoring import propose, rescorer_for

Array = NDArray[Any]

CHUNKS = 4
# The gates are fitted above these floors. For a phrase, a paragraph and a file, a re-scoring must
# gain so many nats to be worth its time; an open one takes ten times as long.
LEAST_DOUBT, LEAST_OTHER = 0.002, 0.02
PRICES = {"doubt": (0.3, 0.15, 0.04), "other": (3.0, 2.0, 0.8)}
OPEN_ALWAYS = 0.5  # below it, some choices are open, since the gate is not known yet
MOST_CANDIDATES = 10  # the rest of a case's candidates are hopeless
# The shares of samples that get a label: a common one, their own rare one, and another rare one.
LABELLED, LABELLED_RARE, MISLABELLED = 0.15, 0.15, 0.002
# Nearer to their true shares than the network's, which has to be shown oddities often. Other
# encodings are still shown too often, and count for less.
MAKERS = Urn(
    {
        samples.legacy: 40,
        samples.legacy_file: 60,
        samples.long_prose: 14,
        samples.cyrillic_twin: 0.5,
        samples.unusual_pair: 0.2,
        samples.english_with_signs: 0.4,
        samples.sparse_file: 0.8,
        samples.guest_language: 0.5,
        samples.rare_encoding: 3.2,
        samples.rare_signs: 0.5,
        samples.rare_file: 1.2,
        samples.unknown_encoding: 2.6,
        samples.near_twin: 0.8,
        samples.utf8: 9,
        samples.utf8_file: 6,
        samples.damaged_utf8: 2.2,
        samples.utf8_by_chance: 0.3,
        samples.utf16: 1.2,
        samples.binary: 0.8,
    }.items()
)
EPOCHS, BATCH, RATE, DECAY = 30, 256, 4e-3, 0.01
# Real files surprise the network more than its own kinds of samples do. So its scores are blurred
# for this share of the files, by so many nats, and the re-scorer learns to read the words.
BLURRED, BLUR = 0.3, 1.5
FLOOR = 1e-3


class Case(NamedTuple):
    features: Array
    labels: Array
    right: Array
    weight: float
    size: int
    doubt: float
    other: float
    network_chance: float  # of the right text
    is_open: bool
    is_gated: bool  # it shows what a gate is worth: it needs one, and is not blurred


def train(folder: Path) -> dict[str, bytes]:
    library = load(folder, tuple(LANGUAGES))
    cases = [case for chunk in chunks(_cases, folder, "rescorer", CHUNKS) for case in chunk]
    layers, chances = _fit(cases)
    weights = _gates(cases, chances) | mixtures.fit(library)
    lines = (f"{name} {weight:.4g}" for name, weight in weights.items())
    return layers | {"weights": "\n".join(lines).encode()}


def _cases(library: Library, seed: str, count: int) -> list[Case]:
    rng = Random(seed)
    made = make_samples(library, seed, count, MAKERS)
    made += filter(None, (_extended(rng, library) for _ in range(count // 600)))
    made += filter(None, (_rare_twin(rng, library) for _ in range(count // 80)))
    made += filter(None, (_loanword(rng, library) for _ in range(count // 150)))
    cases = [_case(rng, sample, _header(rng, sample)) for sample in made]
    labelled = (_rare_with_signs(rng, library) for _ in range(count // 300))
    cases += (_case(rng, sample, sample.rare) for sample in labelled if not sample.data.isascii())
    return [case for case in cases if case]


def _rare_twin(rng: Random, library: Library) -> Sample | None:
    """Long text in which just a few words or quotes show a rare twin, so the network misses it."""
    index = rng.choice([index for index in range(len(CLASSES)) if model.twins_of(index)])
    twin, common = rng.choice(model.twins_of(index)), BY_NAME[CLASSES[index].codec]
    language = rng.choice(RARE_ENCODINGS[twin.name][1].split())
    text = " ".join(other_encodings.passage(rng, library, language) for _ in range(3))
    text += "".join(f" {signed(rng, library, library.texts[language])}" for _ in range(2))
    words = write(text, twin.name, drop_unwritable=True).split(b" ")
    rng.shuffle(differing := [each for each in words if decode(each, twin) != decode(each, common)])
    dropped = set(differing[rng.choice((1, 2, 3, 5, 9)) :])
    data = b" ".join(word for word in words if word not in dropped)
    if other_encodings.class_reading_alike(data, twin.name) or len(data) <= model.PARAGRAPH:
        return None
    return Sample(data, len(CLASSES), 0, twin.name)


def _loanword(rng: Random, library: Library) -> Sample | None:
    """A word with a caron, in a language that has few, and a code page that has them elsewhere."""
    language = rng.choice(("fi", "fi", "et", "de", "sv", "en"))
    name = rng.choice(("cp1257", "cp1257", "iso8859_13", "iso8859_4", "iso8859_15", "iso8859_2"))
    words = other_encodings.passage(rng, library, language).split(" ")
    plain, marked = rng.choice(("sš", "sš", "zž", "Sš"))
    places = [at for at, word in enumerate(words) if plain in word[:-1]]
    for at in rng.sample(places, min(len(places), rng.choice((1, 1, 2)))):
        words[at] = words[at].replace(plain, marked.upper() if plain.isupper() else marked, 1)
    data = write(" ".join(words), name)
    return None if data.isascii() else Sample(data, INDEX[name], 0)


def _rare_with_signs(rng: Random, library: Library) -> Sample:
    """English, which only its label shows to be in a rare code page."""
    name = rng.choice([name for name in RARE_ENCODINGS if BY_NAME[name].is_single_byte])
    text = library.plain_english.draw(rng)
    for _ in range(rng.choice((1, 1, 2, 3))):
        text = with_sign(rng, signs_in(name).draw(rng), text, library.english)
    return Sample(write(text, name), len(CLASSES), 0, name)


def _extended(rng: Random, library: Library) -> Sample | None:
    """Japanese with a character that only JIS X 0213 has."""
    name = rng.choice(list(EXTENSIONS))
    text = other_encodings.passage(rng, library, "ja")
    rare = next(
        char
        for _ in range(1000)
        if (char := chr(rng.randrange(0x4E00, 0xA000))).encode(name, "ignore")
        if not char.encode(EXTENSIONS[name], "ignore")
    )
    place = rng.randint(0, len(text))
    data = write(text[:place] + rare + text[place:], name)
    return Sample(data, len(CLASSES), 0, name) if data else None


def _header(rng: Random, sample: Sample) -> str | None:
    if rng.random() < (LABELLED_RARE if sample.rare else MISLABELLED):
        return sample.rare or rng.choice(list(RARE_ENCODINGS))
    if _codec(sample) not in BY_NAME or sample.rare:
        return None
    if rng.random() < MISLABELLED:
        return _rare_reading_alike(rng, sample)
    return label_weights.label_for(rng, "header", sample) if rng.random() < LABELLED else None


def _case(rng: Random, sample: Sample, header: str | None) -> Case | None:
    data, codec = sample.data, _codec(sample)
    priors = priors_for(b"", f"text/plain; charset={header}") if header else None
    odds = priors and priors.odds
    if is_blurred := not priors and len(data) > model.PARAGRAPH and rng.random() < BLURRED:
        odds = model.pack_odds([rng.gauss(0, BLUR) for _ in range(model.SLOTS)])
    ranking = propose(data, odds)
    size = (len(data) > model.PHRASE) + (len(data) > model.PARAGRAPH)
    doubt, other = 1 - ranking.probability / (1 + ranking.other), ranking.other
    is_open = other > LEAST_OTHER and (other > OPEN_ALWAYS or rng.random() < 0.3)
    rescorer = rescorer_for(data, ranking, priors, is_open, doubt > LEAST_DOUBT)
    if rescorer is None:
        return None
    is_gated = not is_blurred and rescorer_for(data, ranking, priors, False, False) is None
    plans = [each.plan for each in rescorer.candidates]
    right = [*(_is_right(plan, sample) for plan in plans), False]
    right[-1] = not any(right)
    if right[-1] and codec in BY_NAME and not sample.rare:
        return None  # the network is far off, and no candidate can mend that
    features = np.frombuffer(rescorer.features(), np.float32).reshape(len(right), -1)
    labels = np.array([*(each.label for each in rescorer.candidates), 0], np.float32)
    kept = [*range(len(plans))]
    kept.sort(key=lambda at: (not right[at], at > 0, features[at, SHAPE["deficit"]]))
    kept = [*kept[: MOST_CANDIDATES - 1], len(plans)]
    chance = other / (1 + other) * (not codec)
    if sample.label < len(CLASSES):
        readings = ranking.readings()
        chance = sum(share for _, members, share in readings if members >> sample.label & 1)
        chance /= 1 + other
    return Case(
        features[kept],
        labels[kept],
        np.array(right)[kept],
        _weight(sample, header),
        size,
        doubt,
        other,
        chance,
        is_open,
        is_gated,
    )


def _rare_reading_alike(rng: Random, sample: Sample) -> str | None:
    """A true label: that of a rare encoding which gives the sample's own text."""
    text = decode(sample.data, BY_NAME[_codec(sample)])
    names = rng.sample(list(RARE_ENCODINGS), len(RARE_ENCODINGS))
    return next((name for name in names if decode(sample.data, BY_NAME[name]) == text), None)


def _codec(sample: Sample) -> str:
    return CLASSES[sample.label].codec if sample.label < len(CLASSES) else sample.rare or ""


def _is_right(plan: Any, sample: Sample) -> bool:
    codec = _codec(sample)
    if codec not in BY_NAME or plan.charset is None:
        return plan.charset is None and codec == "binary"
    if plan.starts_cut != (sample.label < len(CLASSES) and CLASSES[sample.label].variant == "cut"):
        return False
    return decode(sample.data, plan.charset) == decode(sample.data, BY_NAME[codec])


def _weight(sample: Sample, header: str | None) -> float:
    """Mainframes are met seldom, but then their national code pages are not rare."""
    if sample.label < len(CLASSES):  # a label that names a rare encoding is nearly always meant
        return 0.05 if header in RARE_ENCODINGS and header != _codec(sample) else 1
    return 0.6 if sample.rare and BY_NAME[sample.rare].is_ebcdic else OTHERS_IN_USE


def _fit(cases: list[Case]) -> tuple[dict[str, bytes], Array]:
    """The layers, and the chance that they give each case's right text."""
    shape = len(cases), MOST_CANDIDATES
    features = np.zeros((*shape, SHAPE["features"]), np.float32)
    given, right = np.full(shape, -1e4, np.float32), np.zeros(shape, np.float32)
    for row, case in enumerate(cases):
        count = len(case.right)
        features[row, :count], given[row, :count], right[row, :count] = case[:3]
    weights = np.array([case.weight for case in cases], np.float32)
    rng = np.random.default_rng(1)
    hidden = Layer(rng, SHAPE["features"], SHAPE["units"])
    output = Layer(rng, SHAPE["units"] + SHAPE["features"], 1)
    output.weights *= 0.1
    output.weights[SHAPE["units"] + SHAPE["network"]] = 8

    def forward(rows: Array, inputs: Array) -> tuple[Array, Array]:
        inputs = inputs.reshape(-1, SHAPE["features"])
        active = np.maximum(hidden.forward(inputs), 0)
        scores = output.forward(np.hstack([active, inputs])).reshape(len(rows), -1) + given[rows]
        shares = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -40))
        return active, shares / shares.sum(1, keepdims=True)

    for rate in schedule(EPOCHS * len(cases) // BATCH):
        rows = rng.integers(len(cases), size=BATCH)
        active, shares = forward(rows, features[rows])
        chance = (shares * right[rows]).sum(1, keepdims=True)
        # A sample whose truth cannot be told from its bytes must not decide.
        counted = weights[rows, None] * chance / (chance + FLOOR)
        gradients = (counted * shares * (1 - right[rows] / chance)).reshape(-1, 1)
        upstream = output.backward(gradients, RATE * rate)[:, : SHAPE["units"]]
        hidden.backward(upstream * (active > 0), RATE * rate)
        hidden.weights[:-1] *= 1 - DECAY * RATE * rate
        output.weights[: SHAPE["units"]] *= 1 - DECAY * RATE * rate
    layers = {"hidden": in_blocks(hidden.weights), "output": output.weights.astype("<f4").tobytes()}
    return layers, (forward(np.arange(len(cases)), features)[1] * right).sum(1)


def _gates(cases: list[Case], chances: Array) -> dict[str, float]:
    """For each size, the least doubt and the least odds of another encoding that are worth it."""
    gates = {}
    weights = np.array([case.weight for case in cases])
    gains = np.log(chances + FLOOR) - np.log([case.network_chance + FLOOR for case in cases])
    sizes = np.array([case.size if case.is_gated else -1 for case in cases])
    doubts, others = np.array([(case.doubt, case.other) for case in cases]).T
    opens = np.array([case.is_open for case in cases])
    for size in range(3):
        for name, own, asked in (("doubt", doubts, ~opens), ("other", others, opens)):
            chosen = np.flatnonzero((sizes == size) & asked)
            chosen = chosen[np.argsort(-own[chosen], kind="stable")]
            worth = weights[chosen] * (gains[chosen] - PRICES[name][size])
            gates[f"{name}/{size}"] = own[chosen[np.argmax(np.cumsum(worth))]]
        if size:  # more than a phrase is never doubted unread
            gates[f"doubt/{size}"] = min(gates[f"doubt/{size}"], 1 - DOUBTFUL_BELOW)
    return gates
