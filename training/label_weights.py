"""Fits the log-odds that a label adds, on samples under simulated labels.

The weights are those that make the right text likeliest, given the finished model. They follow
from how often labels are wrong, below, and from how far the model's own doubts can be trusted.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from random import Random

from training.classes import CLASSES, INDEX, SLOTS
from training.samples import ENCODINGS, Sample
from training.texts import Urn
from training.usage import LANGUAGES
from ungarble.charsets.registry import BY_NAME
from ungarble.declared.evidence import label_terms
from ungarble.kernel.ranking import Ranker

# Estimates of the web. A server's header is set for a whole site, so it is wrong more often.
PRESENT = {"header": 0.6, "document": 0.7}
WRONG = {"header": 0.07, "document": 0.04}
MISTAKEN = 0.004  # for another encoding of the same language
COPIED = 0.3  # how often the document just repeats the header
WRONG_LABELS = Urn(
    {
        "iso-8859-1": 38,
        "utf-8": 42,
        "windows-1252": 5,
        "gb2312": 5,
        "windows-1251": 5,
        "": 5,
    }.items()
)
CHOSEN_LABELS = [BY_NAME[each.codec].label for each in CLASSES if each.kind in ("single", "multi")]
RATE = 0.6


def label_for(rng: Random, source: str, sample: Sample) -> str | None:
    if rng.random() > PRESENT[source]:
        return None
    codec = CLASSES[sample.label].codec
    if rng.random() < MISTAKEN and LANGUAGES[sample.language] in ENCODINGS:
        codec = ENCODINGS[LANGUAGES[sample.language]].draw(rng).partition("/")[0]
    if rng.random() < WRONG[source]:
        return WRONG_LABELS.draw(rng) or rng.choice(CHOSEN_LABELS)
    return "iso-8859-1" if codec == "cp1252" and rng.random() < 0.65 else BY_NAME[codec].label


def fit(sections: dict[str, bytes], samples: Iterable[Sample]) -> dict[str, bytes]:
    rng = Random("labels")
    views = {name: memoryview(section) for name, section in sections.items()}
    ranker = Ranker(views, INDEX["iso8859_8/visual"])
    classes = defaultdict(list)
    for index, each in enumerate(CLASSES):
        classes[each.codec].append(index)
    weights: dict[str, float] = defaultdict(float)
    squares: dict[str, float] = defaultdict(lambda: 0.1)
    for sample in samples:
        data, truth = sample.data, sample.label
        if truth >= len(CLASSES) or CLASSES[truth].kind == "binary":
            continue
        header = label_for(rng, "header", sample)
        copied = header and rng.random() < COPIED
        terms = label_terms(header, header if copied else label_for(rng, "document", sample))
        odds = array("f", bytes(4 * SLOTS))
        for name, charset in terms:
            for index in classes[charset.name]:
                odds[index] += weights[name]
        ranking = ranker.rank(data, odds.tobytes())
        shares, right = ranking.class_shares(), ranking.reading_of(truth)
        right_share = sum(share for index, share in enumerate(shares) if right >> index & 1)
        for name, charset in terms if right_share else ():
            slope = sum(
                shares[index] * ((right >> index & 1) / right_share - 1)
                for index in classes[charset.name]
            )
            squares[name] += slope * slope
            weights[name] += RATE * slope / squares[name] ** 0.5
    return {"labels": "\n".join(f"{name} {weights[name]:.2f}" for name in sorted(weights)).encode()}
